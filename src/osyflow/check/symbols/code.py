"""Functions, classes and interfaces, and the other named values of a program."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from osyflow.check.symbols.base import Code, Effect, Parameter, Symbol

if TYPE_CHECKING:
    from osyflow.check.symbols.data import Entity
    from osyflow.check.types import Builtin, Type

Access = Literal["public", "protected", "private"]

EXCEPTION_MESSAGE = "Exception.Message"
"""The slot of a property that overrides the built-in one."""


class Member(Symbol, kw_only=True):
    """At top level there is no owner. `internal` reads as public, and no modifier in a class as private."""

    owner: Class | Entity | None = None
    access: Access = "public"
    is_static: bool = False
    is_required: bool = False
    """Every `new` must set it in its initialiser."""


class Overridable(Member, kw_only=True):
    is_virtual: bool = False
    """True for `virtual`, `abstract`, `override`, and every instance member of an interface."""
    is_abstract: bool = False
    overrides: Overridable | None = None
    implementers: list[Overridable] = field(default_factory=list)
    """The members that override this one directly, or implement it for some class."""
    signature: str = ""
    """The name, and for a method the types of its parameters: `Add(int,int)`."""
    slot: str = ""
    """The name to dispatch on. A member, all that override it and all that it implements share one."""


class Function(Overridable, kw_only=True):
    """A top-level function, an extern, a method, or a constructor (whose result is `void`)."""

    parameters: tuple[Parameter, ...]
    returns: Type
    """As written: the task, for an `async` function."""
    code: Code | None = None
    """None for an extern or an abstract method."""
    is_async: bool = False
    is_extern: bool = False
    is_constructor: bool = False
    authorize: list[Code] = field(default_factory=list)
    """Rules that must all hold at each call."""
    allow_anonymous: bool = False
    effects: Effect = Effect.NONE
    """Of calling it: for a virtual method, of every override too."""

    @property
    def needs_no_arguments(self) -> bool:
        return all(parameter.default is not None or parameter.mode == "params" for parameter in self.parameters)

    @property
    def open_to_http(self) -> bool:
        return self.owner is None and (self.allow_anonymous or bool(self.authorize))


class Property(Overridable, kw_only=True):
    """A property of a class, or a computed member of an entity (a getter alone)."""

    type: Type
    getter: Code | None = None
    setter: Code | None = None
    is_auto: bool = False
    """`{ get; set; }`: stored like a field, with no code but perhaps an initialiser."""
    readable: bool = True
    writable: Literal["set", "init"] | None = None
    setter_access: Access = "public"
    initializer: Code | None = None
    external_name: str | None = None


class Variable(Member, kw_only=True):
    """A field of a class, or a constant in a class or at top level (which is static)."""

    type: Type
    initializer: Code | None = None
    is_const: bool = False
    is_readonly: bool = False
    hides: bool = False
    """A base has a private member of the same name."""
    external_name: str | None = None


class Class(Symbol, kw_only=True):
    """A class or an interface. Each dictionary holds only its own members, in source order."""

    is_interface: bool = False
    is_abstract: bool = False
    is_static: bool = False
    is_sealed: bool = False
    base: Class | None = None
    library_base: Type | None = None
    """The built-in exception that it derives from, directly or through its bases."""
    interfaces: list[Class] = field(default_factory=list)
    """Those that it names itself."""
    library_interfaces: list[Builtin] = field(default_factory=list)
    """`IDisposable` and the like, by any route."""
    static_constructor: Code | None = None
    values: dict[str, Variable | Property] = field(default_factory=dict)
    methods: dict[str, list[Function]] = field(default_factory=dict)
    constructors: list[Function] = field(default_factory=list)
    """Empty if none is written. An exception class then has its base's, and any other the one without parameters."""
    is_event: bool = False
    setting_name: str | None = None
    """The name in `[AppSetting("Name")]`."""
    setting_value: Code | None = None
    """From `app.Name = value;`. Without one, the setting is a new instance."""

    def lineage(self) -> Iterator[Class]:
        """This class, its base, and so on."""
        current: Class | None = self
        while current is not None:
            yield current
            current = current.base

    def ancestry(self) -> list[Class]:
        """Its lineage, then every interface that it has by any route, nearest first."""
        found = dict.fromkeys(self.lineage())
        pending = list(found)
        for current in pending:
            for interface in current.interfaces:
                if interface not in found:
                    found[interface] = None
                    pending.append(interface)
        return pending

    def derives_from(self, other: Class) -> bool:
        """True for itself, its bases and its interfaces."""
        return other in (self.ancestry() if other.is_interface else self.lineage())

    def member(self, name: str) -> Variable | Property | list[Function] | None:
        """The nearest value of that name, or all of its overloads, nearest first, less those that are overridden."""
        overloads: dict[str, Function] = {}
        for current in self.ancestry():
            if name in current.values and not overloads:
                return current.values[name]
            for method in current.methods.get(name, ()):
                overloads.setdefault(method.signature, method)
        return list(overloads.values()) or None

    def method_taking(self, name: str, parameters: tuple[Type, ...], returns: Type) -> Function | None:
        """The public instance method of exactly this signature."""
        found = self.member(name)
        for method in found if isinstance(found, list) else ():
            is_offered = method.access == "public" and not method.is_static and method.returns == returns
            if is_offered and tuple(each.type for each in method.parameters) == parameters:
                return method
        return None

    def member_names(self) -> list[str]:
        return [name for current in self.ancestry() for name in (*current.values, *current.methods)]


class Policy(Symbol, kw_only=True):
    parameters: tuple[Parameter, ...]
    code: Code


class Principal(Symbol, kw_only=True):
    """A named user for tests. Its type is the `[Principal]` entity."""

    type: Type
    code: Code


class Test(Struct, eq=False):
    function: Function
    fixtures: list[Function]
    """In the order in which they run."""
    run_as: Principal | Literal["Anonymous", "System"] | None = None


class Schedule(Struct, eq=False):
    function: Function
    cron: str
    zone: str


class Handler(Struct, eq=False):
    """An `[On]` function, which hears `event` and its subclasses."""

    function: Function
    event: Class
