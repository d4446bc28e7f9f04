"""What a deploy would do, and how that is put into words."""

from collections.abc import Iterator

from msgspec import Struct

from osyflow.project import ProjectError


class Finding(Struct, frozen=True):
    """Something that concerns `count` rows, runs or jobs. `ids` names the first few; a run goes by its row's id."""

    message: str
    count: int = 0
    noun: str = "row"
    ids: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.count:
            return self.message
        more = f" and {self.count - len(self.ids):,} more" if self.count > len(self.ids) else ""
        return f"{self.message} ({counted(self.count, self.noun)}: {', '.join(self.ids)}{more})"


class RunGroup(Struct, frozen=True):
    """Live runs that share a fate. They move, unless there is a `reason` for them to stay on `version`."""

    workflow: str
    state: str | None
    label: str | None
    version: int
    reason: str | None
    count: int
    ids: tuple[str, ...] = ()
    """The first few of those that stay."""

    def __str__(self) -> str:
        place = (f" in {self.state}" if self.state else "") + (f', at "{self.label}"' if self.label else "")
        why = f", on version {self.version}: {self.reason}" if self.reason else ""
        return f"{self.workflow}{place}: {counted(self.count, 'run')}{why}"


class Plan(Struct, frozen=True):
    """`current` is the database's version, or zero. `version` is the same if the source is, and else the next."""

    current: int
    version: int
    changes: tuple[str, ...] = ()
    moving: tuple[RunGroup, ...] = ()
    staying: tuple[RunGroup, ...] = ()
    losses: tuple[Finding, ...] = ()
    """The data that is dropped, with permission. Without it, these are among the refusals."""
    starting: tuple[Finding, ...] = ()
    unstarted: tuple[Finding, ...] = ()
    """The rows that a new autostart workflow leaves alone."""
    refusals: tuple[Finding, ...] = ()

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.version == self.current:
            yield f"This source is version {self.current}, which the database already has."
        else:
            yield f"Version {self.current} -> {self.version}" if self.current else "Version 1, on an empty database"
        sections = {
            "Schema changes": self.changes,
            f"Runs that move ({sum(group.count for group in self.moving):,})": self.moving,
            f"Runs that stay ({sum(group.count for group in self.staying):,})": self.staying,
            "Data that is dropped": self.losses,
            "Rows that are started": self.starting,
            "Rows that start only with --start-existing": self.unstarted,
            "Refused": self.refusals,
        }
        for title, items in sections.items():
            if items:
                yield f"\n{title}:"
                yield from (f"  {item}" for item in items)


class DeployRefused(ProjectError):
    """Nothing was changed. The message shows the plan."""

    def __init__(self, plan: Plan, headline: str = "the deploy is refused, and nothing has changed.") -> None:
        super().__init__(f"{headline}\n\n{plan}")
        self.plan = plan


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
