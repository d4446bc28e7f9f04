"""`osy graph`, and the layout behind it."""

import random
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest

from osyflow import diagram, project
from osyflow.cli import main
from osyflow.diagram.graph import ANYWHERE, START, Arrow, Cause, Diagram, Node
from osyflow.diagram.layout import lay_out

HERE = Path(__file__).parent
SHOP, CLAIMS = str(HERE / "shop.osy"), str(HERE / "claims.osy")


def test_arrows_carry_their_events_and_clocks():
    drawn = diagram.describe(project.load(CLAIMS).program.workflows["Claims"])
    labels = {(arrow.source, arrow.target): arrow.label for arrow in drawn.arrows}
    expected = {
        (START, "Filed"): "",
        ("Filed", "FastTrack"): "",
        ("Triage", "AwaitingDocuments"): "Sort",
        ("Approval", "Offered"): "Adjuster + Manager",
        ("Approval", "Escalated"): "Manager unfinished after 8 h",
        ("Paying", "Escalated"): "Faulted",
        (ANYWHERE, "Lapsed"): "Deadline after 180 d",
    }
    assert expected.items() <= labels.items()
    assert {node.name: node.loops for node in drawn.nodes if node.loops} == {
        "AwaitingDocuments": (Cause("event", "Upload"),)
    }


def test_a_clock_that_depends_on_the_row_has_no_length():
    source = (HERE / "shop.osy").read_text().replace("TimeSpan.FromDays(3)", "TimeSpan.FromDays(this.Item.Quantity)")
    drawn = diagram.describe(project.compile_sources({"shop.osy": source}).program.workflows["Ordering"])
    assert "Refuse, Expire" in [arrow.label for arrow in drawn.arrows]


def test_each_format(capsys):
    def printed(*words):
        assert main(["graph", *words]) == 0
        return capsys.readouterr().out

    assert "s1 --> s4: Refuse, Expire after 3 d" in printed(SHOP, "Ordering")
    assert '"Review" -> "Delivering" [label="Approve"];' in printed(SHOP, "Ordering", "--format", "dot")
    picture = ElementTree.fromstring(printed(CLAIMS, "--format", "svg"))
    assert len(picture.findall("*[@data-state]")) == 21


def test_the_workflow_must_be_clear(capsys):
    assert main(["graph", SHOP, "Shipping"]) == 1
    with pytest.raises(SystemExit):
        main(["graph", SHOP])
    assert capsys.readouterr().err.count("Ordering, Delivery") == 2


def test_any_graph_is_laid_out_with_nothing_on_top_of_anything_else():
    for seed in range(60):
        chance = random.Random(seed)
        names = [f"S{number}" for number in range(chance.randint(1, 12))]
        ends = [(chance.choice([ANYWHERE, *names]), chance.choice(names)) for _ in range(chance.randint(0, 20))]
        ends = dict.fromkeys([(START, chance.choice(names)), *(pair for pair in ends if pair[0] != pair[1])])
        nodes = (Node(START, "start"), *(Node(name, "state") for name in names), Node(ANYWHERE, "anywhere"))
        drawn = Diagram("Random", nodes, tuple(Arrow(*pair, ()) for pair in ends))
        layout = lay_out(drawn, lambda node: (60 + 20 * len(node.name), 40), lambda _: (50, 16))
        for one, other in combinations([*layout.boxes.values(), *(each.label for each in layout.routes.values())], 2):
            apart = abs(one.x - other.x) * 2 >= one.width + other.width
            assert apart or abs(one.y - other.y) * 2 >= one.height + other.height, seed
        for arrow, route in layout.routes.items():
            for (x, y), box in (
                (route.points[0], layout.boxes[arrow.source]),
                (route.points[-1], layout.boxes[arrow.target]),
            ):
                assert abs(x - box.x) < box.width / 2, seed
                assert abs(y - box.y) == pytest.approx(box.height / 2), seed
