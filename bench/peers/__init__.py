"""The same workloads on Osyflow, Restate, DBOS and Temporal, with every sync setting on.

| Workload | Does |
|---|---|
| `start` | Inserts a row, and runs one step that updates it. |
| `approval` | Inserts a row whose run waits, and sends the event that ends it. |
| `saga` | Awaits three children in turn. In every tenth, the third fails and a fourth compensates. |

Each system runs in a process of its own, on a new database. A peer's module runs in the peers' environment, so it must
never import Osyflow. A peer's step always calls out, so its one figure stands against all three of our modes.
"""
