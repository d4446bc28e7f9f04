"""An open application."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from threading import Event
from typing import Any, Self
from uuid import UUID
lazy import asyncio

from osyflow import data, store
from osyflow.app import arguments, requests, runs
from osyflow.app.externs import Externs
from osyflow.app.runs import Run
from osyflow.app.snapshots import Snapshot, to_document, to_python
from osyflow.app.worker import Worker, settle
from osyflow.engine import caller, doctor, moving
from osyflow.engine.caller import Caller
from osyflow.engine.engine import Engine
from osyflow.library import json
from osyflow.library.errors import ValidationException
from osyflow.library.values import Type
from osyflow.model.program import Program
from osyflow.store.errors import StoreUnavailable
from osyflow.store.protocol import Store
lazy from osyflow.http.api import Api

RowArgument = Snapshot | UUID | str
User = Snapshot | UUID | str | None
"""A principal row or its id, or `osyflow.ANONYMOUS`. None is the system, which no security rule stops."""

_ANY = Type("object")
IDLE_POLL_SECONDS = 0.02
SIGNAL_POLL_SECONDS = 0.2


def _identity(user: User) -> str:
    return data.SYSTEM if user is None else data.ANONYMOUS if user == data.ANONYMOUS else arguments.row_id(user, "user")


class App:
    """A program running on a database. Get one from `osyflow.open`. Any thread may use it.

    A method that changes anything returns once that is durable. Osy# exceptions are raised under their own names.
    """

    def __init__(self, engine: Engine, externs: Externs, url: str) -> None:
        self._url = url
        self._engine = engine
        self._externs = externs
        self._worker = Worker(engine)

    @property
    def program(self) -> Program:
        return self._engine.program

    def _request(
        self, user: User, work: Callable[[Caller], Any], convert: Callable[[Any], Any] = to_python
    ) -> Callable[[], Any]:
        def checked(context: Caller) -> Any:
            requests.check_caller(context)
            return work(context)

        return partial(caller.call, self._engine, _identity(user), work if user is None else checked, convert)

    # Functions.

    def _invocation(
        self,
        name: str,
        positional: Sequence[Any],
        named: Mapping[str, Any],
        user: User,
        convert: Callable[[Any, Type], Any] = to_python,
    ) -> Callable[[], Any]:
        returns = _ANY

        def work(context: Caller) -> Any:
            nonlocal returns
            function = requests.function_for(context.program, name, positional, named)
            returns = function.returns
            return function.code(*arguments.bind(context.unit, name, function.parameters, positional, named))

        return self._request(user, work, lambda result: convert(result, returns))

    def call(self, function: str, /, *positional: Any, user: User = None, **named: Any) -> Any:
        """Call an Osy# function. It commits when it returns, and changes nothing more when it throws."""
        return self._worker.call(self._invocation(function, positional, named, user))

    def submit(self, function: str, /, *positional: Any, user: User = None, **named: Any) -> Future[Any]:
        """As `call`, without waiting. Calls that are in flight together share their commits."""
        return self._worker.submit(self._invocation(function, positional, named, user))

    async def acall(self, function: str, /, *positional: Any, user: User = None, **named: Any) -> Any:
        """As `call`, for asyncio. Cancelling it stops the waiting, not the call."""
        work = self._invocation(function, positional, named, user)
        return await self._worker.submit_to_loop(work, asyncio.get_running_loop())

    def call_json(self, function: str, document: str, *, user: User = None) -> str:
        """As `call`, with the arguments and the result as JSON."""
        named = json.parse(document)
        if not isinstance(named, dict):
            raise ValidationException("The arguments must be a JSON object.")
        work = self._invocation(function, (), named, user, lambda result, _: json.to_json(to_document(result)))
        return str(self._worker.call(work))

    # Rows.

    def create(self, entity: str, /, *, user: User = None, **fields: Any) -> Any:
        """Insert a row, run the first step of each workflow that it starts, and give its snapshot."""
        return self._worker.call(self._request(user, lambda context: requests.create(context, entity, fields)))

    def get(self, entity: str, row: RowArgument, /, *, user: User = None) -> Any:
        """A fresh snapshot. Raises `NotFoundException` if there is no such row that the user may read."""

        def work(context: Caller) -> Any:
            return arguments.find(context.unit, requests.entity_named(context.program, entity), arguments.row_id(row))

        return self._worker.call(self._request(user, work))

    def find(self, entity: str, /, *, user: User = None, skip: int = 0, take: int | None = None, **equal: Any) -> Any:
        """Snapshots of the rows whose fields have these values, oldest first."""
        return self._worker.call(
            self._request(user, lambda context: requests.search(context, entity, equal, skip, take))
        )

    def update(self, row: RowArgument, /, *, user: User = None, **fields: Any) -> Any:
        return self._worker.call(self._request(user, lambda context: requests.update(context, row, fields)))

    def delete(self, row: RowArgument, /, *, user: User = None) -> None:
        self._worker.call(self._request(user, lambda context: requests.find_row(context, row).delete()))

    # Runs.

    def raise_event(self, row: RowArgument, event: str, /, *positional: Any, user: User = None, **named: Any) -> Any:
        """Raise `"Event"` or `"Workflow.Event"`, and give the row's new snapshot. `key=` makes a repeat do nothing."""
        work = partial(requests.raise_event, row=row, name=event, positional=positional, named=named)
        return self._worker.call(self._request(user, work))

    def _act(
        self, action: Callable[[Caller, str, Any], None], row: RowArgument, workflow: str | None, user: User
    ) -> Run:
        def work(context: Caller) -> tuple[str, str]:
            found = requests.find_row(context, row)
            name = requests.workflow_of(context, found.entity, workflow).name
            action(context, name, found)
            return found.id, name

        return self._worker.call(self._request(user, work, partial(runs.read_run, self._worker)))  # type: ignore[no-any-return]

    def start(self, row: RowArgument, /, workflow: str | None = None, *, user: User = None) -> Run:
        """Osy#'s `Workflow.Run(row)`."""
        return self._act(Caller.run_workflow, row, workflow, user)

    def stop(self, row: RowArgument, /, workflow: str | None = None, *, user: User = None) -> Run:
        """Osy#'s `Workflow.Stop(row)`."""
        return self._act(Caller.stop, row, workflow, user)

    def terminate(self, row: RowArgument, /, workflow: str | None = None) -> Run:
        """End the run as `Cancelled` where it stands, and run none of its bodies."""
        return self._act(partial(Caller.stop, terminate=True), row, workflow, None)

    def retry(self, row: RowArgument, /, workflow: str | None = None) -> Run:
        """Make the run's failed steps due now, with all their attempts."""
        return self._act(Caller.retry, row, workflow, None)

    def run(self, row: RowArgument, /, workflow: str | None = None) -> Run:
        """The row's run. `workflow` is needed only where several track the row."""
        work = partial(requests.run_key, row=row, workflow=workflow)
        return self._worker.call(self._request(None, work, partial(runs.read_run, self._worker)))  # type: ignore[no-any-return]

    def ended(self, row: RowArgument, /, workflow: str | None = None) -> Future[Run]:
        """A future of the row's run, once that has ended."""
        future: Future[Run] = Future()
        work = partial(requests.run_key, row=row, workflow=workflow)
        listening = self._worker.submit(
            self._request(None, work, lambda key: runs.tell_when_ended(self._worker, key, future))
        )
        listening.add_done_callback(lambda done: settle(future, None, done.exception()) if done.exception() else None)
        return future

    # Serving.

    def asgi(self, **settings: Any) -> Api:
        """The HTTP API, for an ASGI server or to mount in Starlette or FastAPI. See `http.settings.HttpSettings`."""
        return Api(self, **settings)

    def submit_to_loop(self, work: Callable[[], Any], loop: asyncio.AbstractEventLoop) -> asyncio.Future[Any]:
        """For servers: run `work` on a fiber of the engine's thread, with no caller and no commit of its own."""
        return self._worker.submit_to_loop(work, loop)

    # Operating.

    def work(self, *, until_idle: bool = False, stop: Event | None = None) -> None:
        """Run the dispatcher until `stop` is set or, with `until_idle`, until nothing is due or held by any worker."""
        stop = stop or Event()
        self._worker.call(self._engine.start_dispatcher)
        # Never an endless wait: a signal that the kernel gives to another thread is handled only when this one wakes.
        while not stop.wait(IDLE_POLL_SECONDS if until_idle else SIGNAL_POLL_SECONDS):
            try:
                if until_idle and self._worker.call(self._engine.dispatcher.is_idle):
                    return
            except StoreUnavailable:
                continue  # the dispatcher reports it, and waits for the database

    def move_runs(self) -> None:
        """After a deploy, return once every live run has moved to the new version or has been found not to fit."""
        self._worker.call(partial(moving.finish, self._engine))

    @property
    def engine(self) -> Engine:
        """For tools. Anything that it does must happen on its own thread: see `submit_work`."""
        return self._engine

    def submit_work(self, work: Callable[[Caller], Any]) -> Future[Any]:
        """Run `work` on the engine's thread as the system, and commit. Its result is passed on as it is."""
        return self._worker.submit(self._request(None, work, lambda result: result))

    def connect(self) -> Store:
        """A further connection to the database, for long work that must not hold up the engine. Close it."""
        return store.open(self._url)

    def doctor(self) -> list[str]:
        """A sentence for each breach of the engine's invariants in the database."""
        return self._worker.call(partial(doctor.examine, self._engine))

    def close(self, timeout: float = 60.0) -> None:
        """Wait for the steps in flight, for at most `timeout` seconds. Those that are left go to the next worker."""
        self._worker.close(timeout)
        self._externs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
