"""What a program declares. Every block and expression hangs from its symbol as a `Code`, which holds the typed tree.

Symbols are data: they never report a mistake. Only a model that was checked without errors may be emitted.
"""

from osyflow.check.symbols.base import Code, CodeKind, Effect, Parameter, Symbol
from osyflow.check.symbols.code import (
    EXCEPTION_MESSAGE,
    Access,
    Class,
    Function,
    Handler,
    Member,
    Overridable,
    Policy,
    Principal,
    Property,
    Schedule,
    Test,
    Variable,
)
from osyflow.check.symbols.data import Collection, Entity, Enum, EnumMember, Field, Invariant, SecurityRule, Unique
from osyflow.check.symbols.model import Model
from osyflow.check.symbols.workflows import Budget, Event, Reminder, Requirement, Slot, State, Workflow

__all__ = [
    "EXCEPTION_MESSAGE",
    "Access",
    "Budget",
    "Class",
    "Code",
    "CodeKind",
    "Collection",
    "Effect",
    "Entity",
    "Enum",
    "EnumMember",
    "Event",
    "Field",
    "Function",
    "Handler",
    "Invariant",
    "Member",
    "Model",
    "Overridable",
    "Parameter",
    "Policy",
    "Principal",
    "Property",
    "Reminder",
    "Requirement",
    "Schedule",
    "SecurityRule",
    "Slot",
    "State",
    "Symbol",
    "Test",
    "Unique",
    "Variable",
    "Workflow",
]
