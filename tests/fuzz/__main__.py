"""Coverage-guided fuzzing of the compiler: `pip install atheris`, then `nice python -m tests.fuzz FOLDER SECONDS`.

FOLDER keeps the corpus between runs. The first input to reach each distinct crash is written to FOLDER/crashes, and
the search goes on. A hang ends it. Once the cause is fixed, put a short form of the input in tests/fuzz/found.
"""

import argparse
import sys
import traceback
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["osyflow"]):
    from osyflow.project import stages
    from tests.fuzz import target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("seconds", type=int)
    arguments = parser.parse_args()
    corpus, crashes = arguments.folder / "corpus", arguments.folder / "crashes"
    corpus.mkdir(parents=True, exist_ok=True)
    crashes.mkdir(exist_ok=True)
    seeds = list(target.seeds())
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_text(seed, encoding="utf-8")

    def mutate(data, most, seed):
        random = Random(seed)
        if random.random() < 0.15:
            return atheris.Mutate(data, most)
        return target.mutate(data.decode(errors="replace"), random.choice(seeds), random).encode()[:most]

    def run(data):
        text = data.decode(errors="replace")
        try:
            stages.on_deep_stack(lambda: target.compile_fully(text))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            file = crashes / f"{Path(frame.filename).stem}-{frame.lineno}-{type(error).__name__}.osy"
            if not file.exists():
                file.write_text(text, encoding="utf-8")
                traceback.print_exc(-4)

    options = [f"-max_total_time={arguments.seconds}", "-max_len=4000", "-timeout=20", f"-artifact_prefix={crashes}/"]
    atheris.Setup([sys.argv[0], str(corpus), *options], run, custom_mutator=mutate)
    atheris.Fuzz()


main()
