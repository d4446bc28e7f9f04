"""The engine's limits and timings."""

import os
from typing import Any, Self

import msgspec

MEGABYTE = 1024 * 1024


class EnvironmentSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Texts and positive numbers, each with a default."""

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if not isinstance(value, str) and not value > 0:
                raise ValueError(f"the setting '{name}' must be greater than zero, and is {value}")

    @classmethod
    def load(cls, **given: Any) -> Self:
        """The defaults, overridden by the environment and then by `given`. Raises ValueError for a bad one."""
        names = cls.__struct_fields__
        environment = {name: value for name in names if (value := os.environ.get(f"OSY_{name.upper()}"))}
        try:
            return msgspec.convert(environment | given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"bad setting: {error}. The settings are {', '.join(names)}.") from None


class Settings(EnvironmentSettings, frozen=True):
    """Each can be given to `osyflow.open`, or set as the environment variable `OSY_<NAME>`."""

    base_url: str = "http://127.0.0.1:8000"
    """Where callback links point."""
    wait_seconds: float = 5.0
    """How long a commit waits for first steps, and a raise for a run that is busy."""
    lease_seconds: float = 10.0
    """How long after a worker's last sign of life its work is taken over."""
    poll_seconds: float = 1.0
    """How often an idle dispatcher looks for work of which it has had no hint."""
    cpu_seconds: float = 30.0
    """The most that a stretch may compute."""
    outside_calls: int = 64
    """How many outside calls may be in flight together."""
    max_frame_bytes: int = 16 * MEGABYTE
    max_event_bytes: int = 10 * MEGABYTE
    max_response_bytes: int = 50 * MEGABYTE
