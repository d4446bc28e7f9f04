"""A secret's value is in no log, history or saved frame."""

import logging

import pytest

from tests.app.site import entries, eventually

PROGRAM = """
app.Secrets = [ new Secret("Key") ];
extern string Call(string name, string detail);
class Login { public string Header; }

enum SyncState { Idle, Failing, Done }
entity Sync { int Padding; SyncState State; }
workflow Syncing {
  Tracks = Sync.State; Autostart = true; Initial = Idle;
  Retry { Attempts = 1; }
  event Park(); event Fail(); event Pass(string text); event Finish();
  state Idle {
    on Park {
      var header = "Bearer " + Secret.Key + "!";
      var login = new Login { Header = header };
      var byKey = new Dictionary<string, string> { [Secret.Key] = header };
      var once = Workflow.Once("read", () => Secret.Key);
      var error = new Exception(header);
      Func<string> closure = () => header;
      await Task.Delay(TimeSpan.FromHours(1));
      Call("resumed", $"{header} {login.Header} {byKey[once]} {error.Message} {closure()}");
    }
    on Fail { goto Failing; }
    on Pass(string text) { Call("pass", ""); }
    on Finish {
      Log.Information("using {Key}", Secret.Key);
      Log.Error(new Exception("with " + Secret.Key), "failed");
      goto Done;
    }
  }
  state Failing { Expire = TimeSpan.Zero; on Expire { Call("leak", "".PadLeft(this.Item.Padding) + Secret.Key); } }
  terminal success Done { Message = "done with " + Secret.Key; }
}
void PassOn(Sync sync) { Syncing.RaisePass(sync, "key=" + Secret.Key, key: Secret.Key); }
string Reveal() { return Secret.Key; }
"""
VALUE = 'tr0ub4dor"&correct-horse\\battery'
FRAGMENT = "tr0ub4dor"


@pytest.fixture(autouse=True)
def _secret(monkeypatch, caplog):
    monkeypatch.setenv("OSY_SECRET_KEY", VALUE)
    caplog.set_level(logging.DEBUG, "osyflow")


def test_a_saved_frame_holds_no_secret_and_resumes_with_it(site, clock):
    with site.open() as app:
        app.raise_event(app.create("Sync"), "Park")
    assert "Bearer" in site.dump()
    assert FRAGMENT not in site.dump()
    clock.advance(hours=1)
    site.settle()
    assert site.outside.calls("resumed") == [" ".join([f"Bearer {VALUE}!"] * 5)]


def test_logs_and_a_terminals_message_hold_no_secret(site, app, caplog):
    sync = app.raise_event(app.create("Sync"), "Finish")
    assert "using" in caplog.text
    assert app.run(sync).message.startswith("done with")
    assert FRAGMENT not in caplog.text + site.dump()


def test_a_fault_holds_no_secret_wherever_its_message_is_cut(site, caplog):
    def call(name, detail):
        raise PermissionError(detail)

    app = site.open({"Call": call})
    syncs = [app.raise_event(app.create("Sync", Padding=padding), "Fail") for padding in (0, *range(1900, 2010, 10))]
    eventually(lambda: all(app.run(sync).status == "Faulted" for sync in syncs))
    assert "PermissionError" in entries(app.run(syncs[0]), "Faulted")[0].Message
    assert FRAGMENT not in caplog.text + site.dump()


def test_a_stored_event_holds_no_secret(site):
    app = site.open(wait_seconds=0.02)
    sync = app.create("Sync")
    with site.outside.holding("pass"):
        first = app.submit("PassOn", sync)
        eventually(lambda: site.outside.calls("pass"))
        app.call("PassOn", sync)
        assert "key=" in site.dump()
        assert FRAGMENT not in site.dump()
    first.result()


def test_a_secret_with_no_value_names_its_variable(sqlite_site, monkeypatch):
    monkeypatch.delenv("OSY_SECRET_KEY")
    call = sqlite_site.osy("call", "Reveal")
    assert call.finish() == 1
    assert "OSY_SECRET_KEY" in call.output
