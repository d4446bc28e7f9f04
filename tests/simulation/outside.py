"""The service that simulated programs call. It checks what the engine promises about outside calls."""

from osyflow.library.errors import ExternalServiceException


class Outside:
    def __init__(self, simulation):
        self.simulation = simulation
        self.keys = {}

    def extern(self, activity, arguments):
        what, _, key = arguments

        def perform():
            with self.simulation.unobserved():
                runs = self.simulation.observer.store.read("SELECT 1 FROM osy_run WHERE row_id = ?1", activity.key[:1])
            if not runs:
                self.simulation.breaches.append(f"'{what}' was called before its run was durable")
            is_first = what not in self.keys
            if self.keys.setdefault(what, key) != key:
                self.simulation.breaches.append(f"'{what}' was called with two idempotency keys")
            if is_first and what.startswith("flaky"):
                raise ExternalServiceException("down for a moment")
            return f"did {what}"

        return activity.call_outside("Call", arguments, perform)
