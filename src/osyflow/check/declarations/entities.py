"""The members of entities."""

from collections.abc import Mapping, Sequence

from osyflow.check import types
from osyflow.check.declarations.attributes import Attribute, check_modifiers, wrong_arguments
from osyflow.check.declarations.constraints import constrain_entity, constrain_field
from osyflow.check.declarations.declarer import Declarer
from osyflow.check.declarations.members import declare_method, declare_property, declare_variable
from osyflow.check.declarations.security import declare_security
from osyflow.check.declarations.signatures import add_overload
from osyflow.check.declarations.written import member_name
from osyflow.check.names import Scope
from osyflow.check.report import did_you_mean, quoted
from osyflow.check.symbols import Collection, Entity, Field, Invariant, Property
from osyflow.check.types import Type
from osyflow.diagnostics import Label, Span
from osyflow.syntax import tree

Parts = Sequence[tuple[tree.Entity, Scope]]

_STORED = frozenset(
    {types.STRING, types.INT, types.LONG, types.DECIMAL, types.DOUBLE, types.BOOL, types.GUID, types.BYTES}
    | {types.DATE_TIME, types.DATE_ONLY, types.TIME_ONLY, types.TIME_SPAN}
)


class EntityDeclarer:
    """Declares each entity, bases first, and then the collections, which need their children's fields."""

    def __init__(self, declarer: Declarer) -> None:
        self._declarer = declarer
        self._report = declarer.report
        self._collections: list[tuple[Entity, tree.Field, Entity, Scope]] = []

    def declare(self, entities: Mapping[Entity, Parts]) -> None:
        model = self._declarer.model
        # All marks come first, because any entity's method may need to know the user entity.
        for entity in model.entities:
            for node, scope in entities[entity]:
                self._mark(entity, node, scope)
        for entity in model.entities:
            if entity.base is None:
                key = f"{entity.key}.Id"
                entity.fields["Id"] = Field(
                    name="Id", span=entity.span, key=key, entity=entity, type=types.GUID, is_id=True
                )
            for node, scope in entities[entity]:
                for member in node.members:
                    self._add(entity, member, scope)
        for collection in self._collections:
            self._add_collection(*collection)

    def _mark(self, entity: Entity, node: tree.Entity, scope: Scope) -> None:
        declarer, model = self._declarer, self._declarer.model
        attributes = declarer.attributes(node, "an entity", scope)
        if (mark := attributes.get("Principal")) is not None:
            model.user_entity = declarer.marked_once(mark, entity, model.user_entity)
        if (mark := attributes.get("RoleGrant")) is not None:
            model.role_grant_entity = declarer.marked_once(mark, entity, model.role_grant_entity)
        declarer.copy_text(attributes, "RenamedFrom", scope, entity, "renamed_from")
        declarer.postpone(constrain_entity, declarer, entity, attributes, scope)

    def _add(self, entity: Entity, node: tree.EntityMember, scope: Scope) -> None:
        declarer = self._declarer
        if isinstance(node, tree.Security):
            declarer.postpone(declare_security, declarer, entity, node, scope)
        elif isinstance(node, tree.Invariant):
            self._add_invariant(entity, node, scope)
        elif isinstance(node, tree.Constructor):
            hint = f"Give its fields defaults, or write a function that returns 'new {entity.name} {{ ... }}'."
            self._report.error("invalid-member", node.name.span, "an entity cannot have a constructor", hint)
        elif not self._is_free(entity, node):
            return
        elif isinstance(node, tree.Function):
            method = declare_method(declarer, node, scope, entity)
            add_overload(declarer, entity.methods.setdefault(method.name, []), method)
        elif isinstance(node, tree.Property):
            self._add_computed(entity, node, scope)
        elif "const" in node.modifiers:
            entity.constants[node.name.text] = declare_variable(declarer, node, scope, entity)
        else:
            self._add_field(entity, node, scope)

    def _is_free(self, entity: Entity, node: tree.Field | tree.Property | tree.Function) -> bool:
        name = node.name
        first = entity.member(name.text)
        if first is None:
            return bool(name.text)
        if isinstance(first, list) and isinstance(node, tree.Function):
            return True
        if isinstance(first, Property) and isinstance(node, tree.Property) and first.owner is not entity:
            return True
        if isinstance(first, Field) and first.is_id:
            self._report.error("duplicate-name", name.span, "every entity has an 'Id' already", "Remove or rename it.")
        else:
            self._report.duplicate(
                f"the member '{name.text}'", name.span, (first[0] if isinstance(first, list) else first).span
            )
        return False

    def _add_invariant(self, entity: Entity, node: tree.Invariant, scope: Scope) -> None:
        key, title = f"{entity.key}.invariant{len(entity.invariants)}", f"an invariant of '{entity.name}'"
        code = self._declarer.code
        condition = code("value", key, title, node.condition, scope, types.BOOL, owner=entity)
        guard = code("value", f"{key}.when", title, node.guard, scope, types.BOOL, owner=entity) if node.guard else None
        entity.invariants.append(Invariant(node.span, condition, guard, node.message, node.condition.span.text))

    def _add_computed(self, entity: Entity, node: tree.Property, scope: Scope) -> None:
        member = entity.computed[node.name.text] = declare_property(self._declarer, node, scope, entity)
        if member.is_auto or member.writable:
            message = f"'{member.name}' must be a field, or be computed and have no setter"
            hint = f"Write '{member.type} {member.name};' or '{member.type} {member.name} => expression;'."
            self._report.error("invalid-member", member.span, message, hint)

    def _add_field(self, entity: Entity, node: tree.Field, scope: Scope) -> None:
        declarer, name = self._declarer, node.name.text
        check_modifiers(node.name, node.modifiers, (), self._report)
        type_ = declarer.value_type(node.type, scope)
        if (
            isinstance(type_, types.Builtin)
            and type_.name == "Array"
            and isinstance(child := type_.arguments[0], types.EntityType)
        ):
            self._collections.append((entity, node, child.entity, scope))
            return
        field = entity.fields[name] = _new_field(entity, node, self._storable(type_, node.type.span))
        if node.value is not None:
            key, title = f"{field.key}.default", f"the default of '{name}'"
            field.default = declarer.code(
                "value", key, title, node.value, scope, field.type, symbol=field, owner=entity, is_static=True
            )
        field.must_be_given = types.is_enum(field.type) and node.value is None
        attributes = declarer.attributes(node, "a field of an entity", scope)
        declarer.copy_text(attributes, "RenamedFrom", scope, field, "renamed_from")
        declarer.copy_text(attributes, "ExternalName", scope, field, "external_name")
        declarer.postpone(constrain_field, declarer, field, attributes, scope)

    def _storable(self, type_: Type, span: Span) -> Type:
        bare = types.underlying(type_)
        if bare in _STORED or types.is_enum(bare) or isinstance(bare, types.EntityType):
            return type_
        if not types.has_error(bare):
            items = bare.arguments if isinstance(bare, types.Builtin) else ()
            if items and isinstance(items[0], types.EntityType):
                hint = f"Write '{items[0]}[]' for a collection of child rows."
            elif items:
                hint = "Keep the items as rows of a child entity, or as JSON in a string."
            else:
                hint = (
                    "Use string, int, long, decimal, double, bool, a date or time, Guid, byte[], an enum or an entity."
                )
            self._report.error("field-type", span, f"a field of an entity cannot be a '{type_}'", hint)
        return types.ERROR

    def _add_collection(self, entity: Entity, node: tree.Field, child: Entity, scope: Scope) -> None:
        name = node.name.text
        check_modifiers(node.name, node.modifiers, ("readonly",), self._report)
        if node.value is not None:
            message = f"the collection '{name}' cannot have a default"
            hint = f"Remove it. The collection is every '{child.name}' that refers to this row."
            self._report.error("invalid-member", node.value.span, message, hint)
        attribute = self._declarer.attributes(node, "a collection", scope).get("ForeignKey")
        if not self._is_free(entity, node):
            return
        reference = self._foreign_key(entity, node.name, child, attribute)
        if reference is None:
            entity.fields[name] = _new_field(entity, node, types.ERROR)
        else:
            key, span = f"{entity.key}.{name}", node.name.span
            entity.collections[name] = Collection(
                name=name, span=span, key=key, entity=entity, child=child, foreign_key=reference
            )

    def _foreign_key(
        self, parent: Entity, name: tree.Identifier, child: Entity, attribute: Attribute | None
    ) -> Field | None:
        fields = child.all_fields()
        fitting = {field.name: field for field in fields if field.target and parent.derives_from(field.target)}
        add_one = f"Add a field of type '{parent.name}' to '{child.name}'."
        if attribute is not None:
            [written] = attribute.arguments
            wanted = member_name(written)
            if wanted is None:
                wrong_arguments(attribute, "needs the name of a field", self._report)
            elif wanted not in fitting and not any(each.name == wanted and each.type == types.ERROR for each in fields):
                message = f"'{child.name}' has no reference to '{parent.name}' called '{wanted}'"
                hint = did_you_mean(wanted, fitting, f"Name one of {quoted(fitting)}." if fitting else add_one)
                self._report.error("foreign-key", written.span, message, hint)
            return fitting.get(wanted or "")
        if len(fitting) > 1:
            message = f"'{child.name}' refers to '{parent.name}' through {quoted(fitting)}"
            hint = f"Say which fills '{name.text}': [ForeignKey({next(iter(fitting))})]."
            self._report.error("foreign-key", name.span, message, hint, [Label(each.span) for each in fitting.values()])
        elif not fitting and all(field.type != types.ERROR for field in fields):
            self._report.error("foreign-key", name.span, f"'{child.name}' has no reference to '{parent.name}'", add_one)
        return next(iter(fitting.values()), None)


def _new_field(entity: Entity, node: tree.Field, type_: Type) -> Field:
    return Field(
        name=node.name.text,
        span=node.name.span,
        key=f"{entity.key}.{node.name.text}",
        entity=entity,
        type=type_,
        nullable=isinstance(node.type, tree.NullableType),
        target=type_.entity if isinstance(type_, types.EntityType) else None,
    )
