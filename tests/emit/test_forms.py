"""Random control flow does the same in plain form as in resumable form, stopped at every checkpoint."""

import copy
import random

from osyflow.library.errors import translate
from osyflow.model.resumable import Checkpoint, Frame, Return

CASES = 60


class Writer:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.count = 0

    def fresh(self):
        self.count += 1
        return self.count

    def value(self, depth=2):
        pick = self.chance.choice
        if depth == 0:
            return pick(["a", "b", "1", "2", "a++", "(b += 1)", f'Workflow.Once("{self.fresh()}", () => 3)'])
        left, right = self.value(depth - 1), self.value(self.chance.randrange(depth))
        return pick([f"({left} + {right}) % 7", f"({left} / (a - a + {right}))", f"({self.test()} ? {left} : {right})"])

    def test(self):
        return self.chance.choice(["{} > 2", "{} % 2 == 0", "a < 4 && {} != 3", "b > 3 || {} == 1"]).format(
            self.value(0)
        )

    def block(self, depth, exits):
        statements = [self.statement(depth, exits) for _ in range(self.chance.randint(1, 2))]
        return "{ " + " ".join(statements) + " }"

    def statement(self, depth, exits):
        name = f"v{self.fresh()}"
        kind = self.chance.choice(
            ["note", "exit"] if depth == 0 else ["note", "exit", "if", "loop", "switch", "try", "try"]
        )
        if kind == "note":
            return f"log.Add({self.value()});"
        if kind == "exit":
            return f"if ({self.test()}) {{ {self.chance.choice([*exits, 'throw new ArgumentException();'])} }}"
        if kind == "if":
            return f"if ({self.test()}) {self.block(depth - 1, exits)} else {self.block(depth - 1, exits)}"
        if kind == "switch":
            section = self.block(depth - 1, [*exits, "break;"])
            return f"switch ({self.value(1)}) {{ case 1: case 3: {section} break; default: log.Add(-1); break; }}"
        if kind == "loop":
            body = self.block(depth - 1, [*exits, "break;", "continue;"])
            return self.chance.choice(
                [
                    f"for (var {name} = 0; {name} < 2; {name}++) {{ log.Add({name}); {body} }}",
                    f"foreach (var {name} in new[] {{ a, b }}) {{ {body} log.Add({name}); }}",
                    f"var {name} = 0; do {body} while ({name}++ < 2 && ({self.test()}));",
                ]
            )
        catch = f"catch (ArithmeticException) when ({self.test()}) {self.block(depth - 1, [*exits, 'throw;'])}"
        catch += (
            f" catch (ArgumentException {name}) {{ {self.block(depth - 1, exits)} log.Add({name}.Message.Length); }}"
        )
        cleanup = f"finally {self.block(depth - 1, [])}"
        return f"try {self.block(depth - 1, exits)} {self.chance.choice([catch, cleanup, f'{catch} {cleanup}'])}"


def function(number):
    body = Writer(number).block(3, ["return a * 10 + b;"])
    return f'int F{number}(int a, int b, List<int> log) {{ Workflow.Once("first", () => 0); {body} return b; }}'


def resume_to_the_end(resumable, a, b, log):
    frame, value = Frame(resumable, {"a": a, "b": b, "log": log}), None
    while isinstance(signal := resumable.code(frame, value, None), Checkpoint):
        assert frame.locals.keys() >= resumable.labels[frame.label].locals.keys()
        frame, value = Frame(resumable, copy.copy(frame.locals), frame.label), signal.value
    assert isinstance(signal, Return)
    return signal.value


def outcome(run, *arguments):
    log = []
    try:
        return run(*arguments, log), log
    except Exception as error:
        return type(translate(error)).__name__, log


def test_both_forms_agree(program_of):
    calls = " ".join(f"F{number}(0, 0, []);" for number in range(CASES))
    program = program_of(
        "\n".join(map(function, range(CASES)))
        + "enum Phase { Done } entity Case { Phase Phase; }"
        + "workflow CaseFlow { Tracks = Case.Phase; Autostart = true; Initial = Done;"
        + f" Start {{ {calls} }} terminal success Done {{ }} }}"
    )
    endings = set()
    for number in range(CASES):
        [plain] = program.functions[f"F{number}"]
        resumable = program.resumables[plain.code.__name__]
        for a, b in [(0, 0), (1, 2), (2, 5), (3, 1), (4, 4)]:
            expected = outcome(plain.code, a, b)
            assert outcome(resume_to_the_end, resumable, a, b) == expected, function(number)
            endings.add(expected[0] if isinstance(expected[0], str) else "returned")
    assert endings == {"returned", "ArgumentException", "DivideByZeroException"}
