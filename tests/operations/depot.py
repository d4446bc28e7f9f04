"""The program that the tests of operating share."""

PROGRAM = """
app.Secrets = [ new Secret("Token") ];

enum Stage { New, Packing, Sent, Dropped }
enum Lift { Waiting, Done, Off }
class Label { public string Text; public int Copies; }
[Event] class Left { public string Name; }

entity Gate { bool Open; }
entity Trace { string Text; }
entity Parcel { string Name; Stage Stage; }
entity Pickup { Parcel Parcel; Lift Lift = Lift.Waiting; }

void Need() { if (!Gate.Any(g => g.Open)) throw new InvalidOperationException("the gate is shut: " + Secret.Token); }

workflow Shipping {
  Tracks = Parcel.Stage; Initial = New; Autostart = true;
  Retry { Attempts = 1; }
  event Pack(int copies);
  event Send();
  event Weigh();
  state New {
    enter { if (this.Item.Name == "fragile") Need(); }
    exit { new Trace { Text = "left " + this.Item.Name }; }
    Expire = TimeSpan.FromDays(3);
    on Expire { goto Dropped; }
    on Pack { if (copies < 0) throw new ValidationException("too few"); goto Packing; }
    on Send { goto Sent; }
    on Weigh { }
  }
  state Packing {
    enter {
      var label = new Label { Text = "key " + Secret.Token, Copies = 2 };
      var weights = new List<decimal> { 1.50m, 2m };
      await Workflow.Run("collect", new Pickup { Parcel = this.Item });
      Log.Information("packed " + label.Text + weights.Count);
      goto Sent;
    }
  }
  terminal success Sent { Message = "on its way"; }
  terminal cancel Dropped { }
}

workflow Collecting {
  Tracks = Pickup.Lift; Initial = Waiting;
  event Arrive();
  state Waiting { on Arrive { goto Done; } }
  terminal success Done { }
  terminal cancel Off { }
}

void Announce(string name) { Raise(new Left { Name = name }); }
[On] void Note(Left e) { Need(); new Trace { Text = "noted " + e.Name }; }
"""

TOKEN = 's3cr"et-value'
