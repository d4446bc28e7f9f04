import json
import re

import urllib3

from tests.app.site import eventually
from tests.deploys.programs import TICKETS
from tests.deploys.stage import edited


def report(process):
    status = process.finish()
    return status, json.JSONDecoder().raw_decode(process.output)[0]


def test_a_plan_gates_and_a_deploy_moves(stage):
    stage.open(TICKETS).call("Issue", 3)
    stage.write(edited(TICKETS, "Phase Phase;", "Phase Phase; [Required] string Name;"))
    status, plan = report(stage.osy("deploy", "--plan", "--json"))
    assert (status, plan["ok"], plan["refusals"][0]["count"]) == (1, False, 3)

    stage.write(edited(TICKETS, "Phase Phase;", "Phase Phase; string Name;"))
    status, plan = report(stage.osy("deploy", "--plan", "--json"))
    assert (status, plan["applied"], plan["moving"][0]["count"], stage.versions()) == (0, False, 3, 1)
    stopped = stage.osy("call", "Greeting")
    assert stopped.finish() == 1
    assert "add field Ticket.Name: string" in stopped.output

    deployed = stage.osy("deploy")
    assert deployed.finish() == 0
    assert "Queueing in Waiting: 3 runs" in deployed.output
    assert stage.codes() == {2: 3}


def test_a_move_that_is_killed_is_finished_by_a_worker(stage):
    with stage.open(TICKETS) as app:
        app.call("Issue", 4000)
        app.work(until_idle=True)
    stage.write(TICKETS + "\n")
    deploying = stage.osy("deploy")
    eventually(lambda: 2 in stage.codes())
    deploying.crash()
    assert 1 in stage.codes()
    stage.store.transact([("UPDATE osy_worker SET expires_at = 0", ())])
    app = stage.open(TICKETS + "\n", dispatcher=True)
    eventually(lambda: stage.codes() == {2: 4000})
    assert [entry.Kind for entry in app.run(app.find("Ticket", take=1)[0]).history].count("Migrated") == 1


def test_a_reloading_server_keeps_the_last_good_version(stage):
    source = edited(TICKETS, "string Greeting", "[AllowAnonymous] string Greeting")
    stage.write(source)
    server = stage.osy("serve", "--reload", "--port", "0")
    server.wait_for("serving at")
    url = re.search(r"serving at (\S+)", server.output)[1] + "/api/fn/Greeting"

    def greeting():
        return urllib3.request("POST", url, json={}).data.decode()

    stage.write(edited(source, '"hello"', "hello"))
    server.wait_for("still serving the last good version")
    assert "hello" in greeting()
    stage.write(edited(source, '"hello"', '"welcome"'))
    server.wait_for("now serving version 2")
    assert "welcome" in greeting()
    server.terminate()
    assert server.finish() == 0
