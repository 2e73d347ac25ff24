"""Seeded cases for real programs behind a bad serial line. Each is sound, or else broken.

    python -m tests.support.noisy_cases [--seeds 1 2 3] [--programs mksh tclsh] [--keep FOLDER]

prints how many of each kind pass.
"""

import argparse
import json
import random
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tests.support.writing import case, expect

RELAY = Path(__file__).with_name("noisy_relay.py")


class Program(NamedTuple):
    command: str
    prompt: str
    printing: str  # a command that prints a text
    joint: str  # what joins two parts of that text, so that its echo is not its output
    comment: str  # what begins words at the end of a line that do nothing


PROGRAMS = {
    "busybox": Program("busybox sh -i", "rig# ", "echo {}", "''", " # "),
    "bash": Program("bash --norc -i", "rig# ", "echo {}", "''", " # "),
    "mksh": Program("mksh -i", "rig# ", "echo {}", "''", " # "),
    "tclsh": Program("tclsh", "% ", 'puts "{}"', "[]", " ;# "),
    "gdb": Program("gdb -q -nx", "(gdb) ", "shell echo {}", "''", " # "),
}
WAYS = ("console", "write", "no_prompt")
FAULTS = ("none", "logs", "loss", "change", "logs+loss")
SOUND = ("answer", "answer_as_typed", "absence", "fail_on_typed")
BROKEN = ("only_typed", "only_typed_until", "forbidden", "forbidden_as_typed", "fail_on")


def steps_of(dice, program, kind, way, faults):
    """Give the steps of a case: some commands that nothing judges, and then the one that counts."""

    def word():
        return "".join(dice.choices("fghjkqvwxyz", k=6))

    def command(said, aside=()):
        # A log line may cut one word of the output, so it comes twice.
        line = program.printing.format(f"{said} {said}")
        line += program.comment + " ".join(aside) if aside else ""
        if way == "console":
            return {"command": "console", "script": line}
        return {"command": "serial_write", "script": f"{line}\r"}

    said, typed = word(), word()
    is_as_typed = kind.endswith("as_typed")
    aside = [word() for _ in range(dice.choice([0, 1, 4, 14]))]
    if "typed" in kind.removesuffix("as_typed") or kind == "absence":
        aside.insert(dice.randint(0, len(aside)), typed)
    last = command(said if is_as_typed else said[:2] + program.joint + said[2:], aside)
    opening = {}
    if kind.startswith("fail_on"):
        opening["fail_on"] = typed if kind == "fail_on_typed" else said
    elif kind == "only_typed_until":
        last |= {"command": "serial_write", "script": last["script"].strip() + "\r", "until": typed}
    else:
        matcher = "contains" if kind.startswith(("answer", "only")) else "not_contains"
        sought = typed if kind in ("absence", "only_typed") else said
        last["assertions"] = [expect("text", matcher, sought)]

    relay = shlex.join([sys.executable, "-IS", str(RELAY), str(dice.random()), faults])
    terminal = dice.choice(["vt100", "xterm", "dumb"])
    port = f"pty:exec env HOME=. TERM={terminal} PS1='rig# ' {relay} {program.command}"
    setting = {"encoding": "text"} if way == "no_prompt" else {"prompt": program.prompt}
    yield {"command": "open_serial", "script": port, **setting, **opening}
    yield {"command": "serial_read", "until": program.prompt, "timeout_ms": 10_000}
    for step in [*(command(word()) for _ in range(dice.randint(0, 2))), last]:
        by_silence = way == "no_prompt" and "until" not in step
        yield {**step, "timeout_ms": 2000, "settle_ms": 0} | (
            {"idle_ms": 400} if by_silence else {}
        )


def run_cases(folder, seed, name, way, faults=FAULTS):
    """Write the cases of one program and way, and run them. Gives each one's kind and outcome."""
    folder.mkdir(parents=True)
    kinds = {}
    for kind, fault in product(SOUND + BROKEN, faults):
        dice, id_ = random.Random(f"{seed} {name} {way} {kind} {fault}"), f"{kind}.{fault}"
        steps = steps_of(dice, PROGRAMS[name], kind, way, fault)
        (folder / f"{id_.replace('+', '_')}.yaml").write_text(
            case(*steps, id=id_.replace("+", "_"))
        )
        kinds[id_.replace("+", "_")] = kind
    command = [sys.executable, "-m", "scenario", "run", "--format", "json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    results = json.loads(done.stdout)["results"]
    assert len(results) == len(kinds), done.stderr
    return [(kinds[each["capability"]], each) for each in results]


def wrong_ones(results):
    """Give the sound results that did not pass, and the broken ones that did."""
    sound = [each for kind, each in results if kind in SOUND and each["outcome"] != "passed"]
    broken = [each for kind, each in results if kind in BROKEN and each["outcome"] == "passed"]
    return sound, broken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", default=["1"])
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--keep", type=Path, help="a new folder for the cases and their results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(12) as pool:
        top = options.keep or Path(scratch)
        runs = {
            key: pool.submit(run_cases, top / "-".join(key), *key)
            for key in product(options.seeds, options.programs, WAYS)
        }
        for name in options.programs:
            results = [one for key in runs if key[1] == name for one in runs[key].result()]
            failed, passed = wrong_ones(results)
            sound = sum(kind in SOUND for kind, _ in results)
            print(f"{name}: {sound - len(failed)} of {sound} sound cases pass,", end=" ")
            print(f"and {len(passed)} of {len(results) - sound} broken ones", flush=True)


if __name__ == "__main__":
    main()
