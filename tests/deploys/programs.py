PARCELS = """
extern void Note(string text);

enum Lid { Open, Sealed }
entity Box { Lid Lid = Lid.Open; bool Ready; }
workflow Boxing {
  Tracks = Box.Lid; Initial = Open;
  event Seal();
  state Open { enter { Note("boxed"); this.Item.Ready = true; } on Seal { goto Sealed; } }
  terminal success Sealed { }
}

enum Trip { Packing, Wrapping, Sent }
entity Parcel { string Remark; Trip Trip; }
Guid Send() { return new Parcel { }.Id; }
Guid[] Unsealed() { return Box.Where(b => b.Lid == Lid.Open && b.Ready).Select(b => b.Id).ToArray(); }
void Close(Box box) { Boxing.RaiseSeal(box); }

workflow Sending {
  Tracks = Parcel.Trip; Initial = Packing; Autostart = true;
  state Packing {
    enter {
      Note("weighed");
      var box = new Box { };
      await Workflow.Run("pack", box);
      Note("sent " + this.Item.Remark);
      goto Sent;
    }
  }
  terminal success Sent { }
}
"""

TICKETS = """
enum Phase { Waiting, Served }
entity Ticket { Phase Phase; }
void Issue(int count) { for (var i = 0; i < count; i++) { new Ticket { }; } }
string Greeting() { return "hello"; }
workflow Queueing {
  Tracks = Ticket.Phase; Initial = Waiting; Autostart = true;
  event Serve();
  state Waiting { on Serve { goto Served; } }
  terminal success Served { }
}
"""
