import re
import subprocess
import sys
from pathlib import Path

from osyflow.cli import main

PROGRAM = """
enum Stage { Open, Sent }
class Line { public string Name; public int Count; public List<Line> Parts; }
entity Customer { [Required] string Name; }
entity Order { [Required] Customer Customer; decimal Total; string Note; Stage Stage; int str; }
entity Rush : Order { DateOnly? By; }
entity App { string from; }
workflow Flow {
  Tracks = Order.Stage; Initial = Open; Autostart = true;
  event Ship(string carrier, int days = 2);
  state Open { on Ship { goto Sent; } }
  terminal success Sent { }
}
Order Place(Customer customer, decimal total) => new Order { Customer = customer, Total = total };
List<Line> Lines(Line first, List<Stage> stages) => new List<Line> { first };
int Move(int from, string user, int to = 1) => from + to;
"""

RIGHT = """
from decimal import Decimal
from typing import assert_type
from uuid import UUID

import osy_app

with osy_app.open(".", "sqlite:///typed.db") as app:
    customer = app.create("Customer", Name="Ada")
    order = app.call("Place", customer=customer, total=Decimal("1.50"))
    assert_type(order, osy_app.Order)
    assert_type(order.Total, Decimal)
    assert_type(order.Note, str | None)
    assert_type(order.Customer.Id, UUID)
    assert_type(app.submit("Move", 1, "x", to=2).result(), int)
    assert_type(app.call("Lines", {"Name": "a"}, ["Open"])[0].Count, int)
    rush = app.create("Rush", Customer=customer.Id)
    assert_type(app.raise_event(rush, "Flow.Ship", "post", key="k"), osy_app.Rush)
    assert app.raise_event(order, "Ship", carrier="post").Stage == "Sent"
    assert_type(app.find("Order", Stage="Sent"), list[osy_app.Order])
    assert app.update(app.get("Order", order.Id), Note="n").Note == "n"
    assert app.run(order).status == "Succeeded"
"""
WRONG = [
    'app.call("Plaec", customer, 1)',
    'app.call("Place", customer=order, total=1)',
    'app.call("Place", customer)',
    'app.create("Customer")',
    'app.create("Order", Customer=customer, Totl=1)',
    'app.update(order, Stage="Sent")',
    'app.find("Order", Stage="Lost")',
    'app.raise_event(order, "Ship", carrier=1)',
    'app.raise_event(customer, "Ship", carrier="post")',
    "order.Totl",
    "order.Total = Decimal(1)",
    "app.run(customer)",
]


def mypy_errors(cache, *files):
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", f"--cache-dir={cache}", *files]
    output = subprocess.run(command, capture_output=True, text=True, timeout=300).stdout
    assert "source files" in output
    return {(file, int(line)) for file, line in re.findall(r"^(.+?):(\d+): error", output, re.MULTILINE)}, output


def test_mypy_accepts_right_calls_and_finds_each_wrong_one(sqlite_bench, request):
    assert main(["stubs"]) == 0
    Path("small").mkdir()
    Path("small/model.osy").write_text("int One() => 1;")
    assert main(["stubs", "small", "-o", "small_app.py"]) == 0
    Path("right.py").write_text(RIGHT)
    Path("wrong.py").write_text(RIGHT + "\n".join(WRONG))
    cache = request.config.cache.mkdir("mypy")
    found, output = mypy_errors(cache, "osy_app.py", "small_app.py", "right.py", "wrong.py")
    first = RIGHT.count("\n") + 1
    assert found == {("wrong.py", first + number) for number in range(len(WRONG))}, output
    assert subprocess.run([sys.executable, "right.py"], timeout=120).returncode == 0


def test_a_file_of_the_users_own_is_not_overwritten(sqlite_bench):
    Path("osy_app.py").write_text("mine = 1")
    assert main(["stubs"]) == 1
    assert Path("osy_app.py").read_text() == "mine = 1"
