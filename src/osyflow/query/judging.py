"""Verdicts of write rules, of `Authorize` and `Candidates`, and of policies."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from osyflow.library.context import current
from osyflow.model import plan
from osyflow.model.schema import Entity
from osyflow.query.catalog import Catalog, execute
from osyflow.query.loading import has_id
from osyflow.query.reader import Reader
from osyflow.query.rules import rules_for
from osyflow.query.scopes import STORED, Frame, Outline, Scope, World, outline, parse
from osyflow.query.statements import Draft, Record, Statement
from osyflow.query.terms import FALSE, TRUE, Term, is_constant, loosen
from osyflow.query.translator import Translator

_NO_FIELDS: frozenset[str] = frozenset()


def judge_writes(
    reader: Reader, entity: Entity, verb: plan.Verb, ids: Sequence[str], stored: bool = False
) -> dict[str, frozenset[str]]:
    """The rows that the caller may write, each with the fields that it may not. Their own type must be `entity`.

    Pending rows are judged with the other pending changes, except that a rule's searches of the row's own table see
    what is stored. So a new grant or membership cannot vouch for itself.
    """
    if reader.is_system:
        return dict.fromkeys(ids, _NO_FIELDS)
    verdicts: dict[str, frozenset[str]] = execute(
        reader, (entity, verb, stored, len(ids) == 1), _compose_writes, (ids,)
    )
    return verdicts


def fields_judged(catalog: Catalog, entity: Entity, verb: plan.Verb) -> frozenset[str]:
    """The row's own fields that the rules for `verb` read."""
    nodes = (node for each in rules_for(entity, verb) for node in plan.walk(parse(each.rule.plan).root))
    members = (node for node in nodes if isinstance(node, plan.Member) and _is_subject(node.target))
    return frozenset(node.name for node in members if node.name in entity.fields)


def passes(reader: Reader, rule: plan.Rule, item: Any = None) -> bool:
    """Whether a rule about the caller, and perhaps the row `item`, is true."""
    if reader.is_system:
        return True
    if item is None:
        return bool(execute(reader, (rule, None), _compose_rule, ()))
    return bool(execute(reader, (rule, item.entity), _compose_rule, ((item.m_Id,),)))


def holds(text: str, arguments: Sequence[Any]) -> bool:
    """A policy as a bool in code.

    Unless it is asked about a row, which may well be new, it must hold without the pending changes too.
    """
    shape, arguments = outline(text, arguments)
    return bool(execute(current.get().unit, (None, shape), _compose_policy, arguments))


def _is_subject(node: plan.Expression) -> bool:
    return _is_subject(node.target) if isinstance(node, plan.Narrow) else node == plan.Variable(0)


def _compose_writes(draft: Draft, key: tuple[Entity, plan.Verb, bool, bool]) -> Statement:
    entity, verb, stored, single = key
    rows = Translator(draft).rows
    world = STORED if stored else World(settled=entity.table)
    select, row = rows.table(entity, pending=not stored)
    allowed = rows.rules.permit(row, [entity], verb, world)
    fields = {
        name: rows.rules.permit(row, [entity], verb, world, name) for name in rows.rules.guarded_fields(entity, verb)
    }
    if allowed is FALSE:
        return draft.statement("", lambda *_: {})
    if allowed is TRUE and all(map(is_constant, fields.values())):
        denied = frozenset(name for name, permitted in fields.items() if permitted is not TRUE)
        return draft.statement("", lambda _, __, arguments: dict.fromkeys(arguments[0], denied))
    select.where(has_id(draft, row.key, single=single))
    select.where(allowed)

    def finish(records: list[Record], *_: Any) -> dict[str, frozenset[str]]:
        return {id: frozenset(name for name, may in zip(fields, mays, strict=True) if not may) for id, *mays in records}

    return draft.statement(select.render([row.key.text, *(each.text for each in fields.values())]), finish)


def _compose_rule(draft: Draft, key: tuple[plan.Rule, Entity | None]) -> Statement:
    rule, entity = key
    rows = Translator(draft).rows
    if entity is None or not any(node == plan.Variable(0) for node in plan.walk(parse(rule.plan).root)):
        return _verdict(draft, rows.meets(rule, None))
    select, row = rows.table(entity, pending=True)
    select.where(has_id(draft, row.key, single=True))
    select.where(rows.meets(rule, row))
    return _verdict(draft, select.exists())


def _compose_policy(draft: Draft, key: tuple[None, Outline]) -> Statement:
    translator, frame = Translator(draft), Frame(key[1])
    scope = Scope(frame, trusted=True)
    if any(isinstance(node, plan.Argument) and node.kind.name == "row" for node in plan.walk(frame.root)):
        return _verdict(draft, loosen(translator.term(frame.root, scope)))
    both = translator.rows.in_both_worlds(
        None, lambda _, world: translator.term(frame.root, replace(scope, world=world))
    )
    return _verdict(draft, both)


def _verdict(draft: Draft, condition: Term) -> Statement:
    if is_constant(condition):
        return draft.statement("", lambda *_: condition is TRUE)
    return draft.statement(f"SELECT {condition.text}", lambda records, *_: records[0][0])
