"""Random step trees and random edits of them, for the property tests of each language."""

import random
from pathlib import Path

import pytest

from scenario.authoring.sync import rewritten
from scenario.languages.interface import Outline, Source, Stub, Style
from scenario.spec.model import Note, Pair, Parameter, Row, Spec, Step, Value, collapse

WORDS = [
    *["Send", "the", "frame.", "no", "null", "007", "0x00", "1.", "...", *"~-?:#|>*&!%@`,"],
    *['"', "'", '"""', "'''", "\\", "\\n", "\\N{", "$X", "${y}", "$$", "{{", "}}", "{%", "[a]"],
    *["a:", "#b", "type: int", "fmt: off", "mypy: x", "coding: x", "---", "<<", "x" * 90],
    *["ключ", "鍵を登録する", "مفتاح", "🔑", "e\u0301", "\u200d", "\x7f", "\ufeff", "\x1b"],
]


def text(rng):
    if rng.random() < 0.2:
        return "Wait."  # the same step again
    return collapse(" ".join(rng.choices(WORDS, k=rng.choice([1, 2, 4, 9, 30]))))


def notes(rng):
    return tuple(
        Note(f"{text(rng)}\n  {text(rng)}" if kind == "verbatim" else text(rng), kind)
        for kind in rng.choices(["prose", "verbatim", "advice"], k=rng.choice([0, 0, 1, 2]))
    )


def steps(rng, depth=1):
    return tuple(
        Step(text(rng), 0, notes(rng), steps(rng, depth + 1) if rng.random() < 0.5 / depth else ())
        for _ in range(rng.randint(1, 4))
    )


def chain(depth):
    return (Step(f"Level {depth}.", steps=chain(depth - 1)),) if depth else ()


def scenario(rng, tree=None):
    values = tuple(Value(text(rng)) for _ in range(rng.randint(0, 2)))
    return Spec(
        "sample",
        text(rng),
        Path("package.md"),
        objective=text(rng),
        notes=notes(rng),
        parameters=(Parameter("FRAME", text(rng), values),) * rng.randint(0, 1),
        steps=tree or steps(rng),
    )


SCENARIOS = [scenario(random.Random(seed)) for seed in range(40)]
SCENARIOS.append(scenario(random.Random(0), chain(45)))


def stub_request(described):
    return Stub(described, "pkg/sample", "pkg", "pkg", Style(licence="MIT", copyright="Example"))


def source(data, name):
    return Source(Path(name), data if isinstance(data, bytes) else data.encode(), Path())


def rewrite(text, name, described, variant, pairs):
    return rewritten(source(text, name), described, Outline((), variant=variant), pairs)[0].data


def edited(rng, rows):
    """Pairs that reword, remove, add and re-nest some of the rows."""
    pairs, depth = [], 0

    def want(words, wish):
        nonlocal depth
        depth = max(1, min(wish, depth + 1))
        return Row(words, depth, 0, notes(rng))

    for row in (*rows, None):
        while rng.random() < 0.15 or (row is None and not depth):
            pairs.append(Pair(want(text(rng), rng.randint(1, 4)), None))
        if row and rng.random() < 0.15:
            pairs.append(Pair(None, row))
        elif row:
            words = text(rng) if rng.random() < 0.2 else row.text
            pairs.append(Pair(want(words, row.depth + rng.choice([0, 0, 0, 0, 1, -1])), row))
    return pairs


def planned(plan, rows):
    """A pair for each word: A2 keeps A at depth 2, A>B1 rewords it, +N1 adds, and -A drops."""
    rows, pairs = iter(rows), []
    for word in plan.split():
        found = None if word[0] == "+" else next(rows)
        words = word.strip("+")[:-1].rpartition(">")[2].replace("_", " ")
        advice = (Note("Be quick.", "advice"),) * (words == "Noted")
        pairs.append(Pair(None if word[0] == "-" else Row(words, int(word[-1]), 0, advice), found))
    return pairs


def examples(name):
    """Titled triples of some code, a plan and the result, from a file beside this one."""
    found = []
    for example in (
        (Path(__file__).parents[1] / "languages" / name)
        .read_text(encoding="utf-8")
        .split("=== ")[1:]
    ):
        title, rest = example.split("\n", 1)
        before, rest = rest.split("--- ")
        plan, after = rest.split("\n", 1)
        found.append(pytest.param(before, plan, after.rstrip("\n") + "\n", id=title))
    return found


def shape(rows):
    return [(row.text, row.depth) for row in rows if row]


def mangled(rng, data):
    """The bytes with a few of them cut, repeated or replaced."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at, size = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 4, 30])
        other = rng.randrange(len(data) + 1)
        data[at : at + size] = rng.choice(
            [b"", data[other : other + 40], rng.randbytes(1), rng.choice(WORDS).encode(), b"\n"]
        )
    return bytes(data)
