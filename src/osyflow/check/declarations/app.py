"""The `app` block, and the `app.Name = value;` settings."""

import re

from osyflow.check import types
from osyflow.check.declarations.classes import is_made_bare
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.declarations.top_level import File
from osyflow.check.declarations.written import is_broken
from osyflow.check.names import Scope
from osyflow.check.report import did_you_mean
from osyflow.check.symbols import Class
from osyflow.diagnostics import Span
from osyflow.syntax import tree

_HTTP = "Osysharp.Http"
_SECRETS = "Secrets"
_NOT_IN_A_HOST = re.compile(r"[/\s@?#]")


def declare_app(declarer: Declarer, files: list[File]) -> None:
    blocks = [node for file in files for node in file.declarations if isinstance(node, tree.App)]
    for later in blocks[1:]:
        declarer.report.duplicate("the 'app' block", later.name.span, blocks[0].name.span)
    if blocks:
        declarer.model.name = blocks[0].name.text
        for use in blocks[0].uses:
            _add_use(declarer, use)
    settings = [(node, file.scope) for file in files for node in file.declarations if isinstance(node, tree.AppSetting)]
    first_set: dict[str, Span] = {}
    values = []
    for node, scope in settings:
        if (first := first_set.setdefault(node.name.text, node.name.span)) is not node.name.span:
            declarer.report.duplicate(f"the setting '{node.name.text}'", node.name.span, first)
        elif node.name.text == _SECRETS:
            _add_secrets(declarer, node.value)
        else:
            values.append((node, scope))
    declarer.postpone(_set_settings, declarer, values)


def _add_use(declarer: Declarer, use: tree.Use) -> None:
    report, name = declarer.report, use.name.text
    if name and not name.startswith("Osysharp."):
        hint = did_you_mean(name, [_HTTP, "Osysharp.Workflow"], "Remove it: 'use' names a part of Osysharp.")
        report.error("unknown-namespace", use.name.span, f"there is no '{name}' to use", hint)
    elif use.egress and name != _HTTP:
        report.error("invalid-egress", use.span, f"'{name}' takes no 'egress'", f"Put it under 'use {_HTTP}'.")
    for host in use.egress:
        if not host or _NOT_IN_A_HOST.search(host):
            hint = 'Give the host alone, with no scheme or path: "api.example.com" or "*.example.com".'
            report.error("invalid-egress", use.span, f'"{host}" is not a host', hint)
    if use.egress:
        declarer.model.egress = (*(declarer.model.egress or ()), *use.egress)


def _add_secrets(declarer: Declarer, value: tree.Expression) -> None:
    elements = value.elements if isinstance(value, tree.Collection | tree.NewArray) else None
    by_variable: dict[str, Span] = {}
    for element in (value,) if elements is None else elements:
        match element:
            case tree.New(
                type=tree.NamedType(name="Secret") | None,
                arguments=(tree.Argument(value=tree.Literal(value=str(name))),),
                initializer=None,
            ) if elements is not None and name.isidentifier():
                # Each is read from a variable named in capitals, so case cannot tell two apart.
                if (first := by_variable.setdefault(name.upper(), element.span)) is not element.span:
                    declarer.report.duplicate(f"the secret '{name}'", element.span, first)
                declarer.model.secrets.append(name)
            case _ if not is_broken(element):
                message = "'app.Secrets' is a list of secrets, each with a name that 'Secret.Name' can spell"
                hint = "Write 'app.Secrets = [ new Secret(\"ApiKey\") ];'."
                declarer.report.error("invalid-setting", element.span, message, hint)


def _set_settings(declarer: Declarer, values: list[tuple[tree.AppSetting, Scope]]) -> None:
    report = declarer.report
    classes: dict[str, Class] = {}
    for declared in declarer.model.classes:
        if declared.setting_name == _SECRETS:
            report.error("reserved-name", declared.span, "'app.Secrets' is built in", "Give the setting another name.")
        elif (
            declared.setting_name is not None
            and (first := classes.setdefault(declared.setting_name, declared)) is not declared
        ):
            report.duplicate(f"the setting '{declared.setting_name}'", declared.span, first.span)
    for node, scope in values:
        name = node.name.text
        if name in classes:
            key, result = f"app.{name}", types.ClassType(classes[name])
            classes[name].setting_value = declarer.code("value", key, f"'{key}'", node.value, scope, result)
        else:
            hint = did_you_mean(name, [*classes, _SECRETS], f'Mark a class [AppSetting("{name}")].')
            report.error("unknown-setting", node.name.span, f"there is no setting '{name}'", hint)
    for name, declared in classes.items():
        if declared.setting_value is None and (declared.is_abstract or not is_made_bare(declared)):
            message = f"the setting '{name}' has no value, and 'new {declared.name}()' cannot make one"
            report.error("invalid-setting", declared.span, message, f"Write 'app.{name} = ...;'.")
