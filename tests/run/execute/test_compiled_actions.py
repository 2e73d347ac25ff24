"""An action is compiled once for its case, and does what it would if compiled when reached."""

import json
import random
import subprocess

import pytest

from tests.support.rig import scenario_after
from tests.support.writing import case, expect, shell

COUNTING = """
from scenario.steps import serial
def counted(given, context, usual=serial._port_of):
    print(given["script"], file=open("prepared", "a"))
    return usual(given, context)
serial._port_of = counted
"""
NONE_AHEAD = """
from scenario.run.plan import preparing
def none_ahead(*arguments, usual=preparing._compile_ahead):
    usual(*arguments)
    return {}
preparing._compile_ahead = none_ahead
"""


def write(script, **fields):
    return {"command": "serial_write", "script": script, "length": 1, **fields}


def run_after(prelude, *arguments):
    command = [*scenario_after(prelude), *arguments, "--format=json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def test_a_case_prepares_an_action_once_unless_it_waits_for_a_captured_value(tree):
    steps = [write("01", capture={"GOT": {"extractor": "reply.hex"}}), write("$GOT"), write("$N")]
    root = tree({"a.yaml": case(*steps, parameters={"SERIAL_PORT": "loop://"}, matrix={"N": [22]})})
    assert run_after(COUNTING, "run")["outcome"] == "passed"
    checking_the_file, the_case, when_reached = (
        ["01", "${GOT}", "${N}"],
        ["01", "${GOT}", "22"],
        ["01"],
    )
    assert (root / "prepared").read_text().split() == checking_the_file + the_case + when_reached


CHECKING = """
from scenario.steps.expect import expectations
def counted(assertion, usual=expectations.check_assertion):
    print(assertion.expected, file=open("checked", "a"))
    usual(assertion)
expectations.check_assertion = counted
"""


def test_an_assertion_is_checked_once_as_soon_as_its_values_are_known(tree):
    steps = [
        shell("touch ran", expect("text", "matches", "^")),
        shell("true", expect("text", "matches", "$PATTERN")),
    ]
    root = tree({"a.yaml": case(*steps)})
    (result,) = run_after(CHECKING, "run", "--param=PATTERN=(")["results"]
    assert (root / "checked").read_text().split() == ["^", "("]
    assert "is no regular expression" in result["reason"]
    assert (result["outcome"], (root / "ran").exists()) == ("error", False)


def random_step(rng):
    port = rng.choice(["loop://", "loop://?", "$PORT"])
    judged = [expect("hex", "equals", rng.choice(["01", "01", "01", "02", "$GOT"]))]
    step = rng.choice(
        [
            {"command": "open_serial", "script": port, "encoding": rng.choice(["hex", "text"])},
            {"command": "close_serial"},
            {"command": "close_serial"},
            write("01", assertions=judged),
            write("$GOT"),
            write("01", capture={"GOT": {"extractor": "reply.hex"}}),
            write("01", assertions=judged, retry={"every_ms": 1, "for_ms": 1}),
            shell("printf loop://", capture={"PORT": {"extractor": "reply.text"}}),
        ]
    )
    return {**step, "kind": "cleanup"} if rng.random() < 0.35 else step


@pytest.mark.parametrize("seed", range(2))
def test_compiling_ahead_changes_no_step(tree, seed):
    rng, values = random.Random(seed), {"SERIAL_PORT": "loop://", "GOT": "02", "PORT": "loop://?"}
    for number in range(40):
        steps = [random_step(rng) for _ in range(rng.randint(2, 6))]
        tree({f"c{number}.yaml": case(*steps, id=f"c{number}", parameters=values)})

    def steps_after(prelude):
        return [
            [(step["outcome"], step["reason"], step["request"], step["options"]) for step in steps]
            for steps in (result["steps"] for result in run_after(prelude, "run")["results"])
        ]

    ahead = steps_after("")
    assert {"passed", "failed", "not_run"} <= {step[0] for steps in ahead for step in steps}
    assert ahead == steps_after(NONE_AHEAD)


TWO_REQUESTS = """
from scenario.bench.requests import Shell
from scenario.steps import commands
def slow_first(requests, usual=commands.Call):
    return usual((Shell("sleep 600", timeout_ms=20), *requests))
commands.Call = slow_first
"""


def test_a_call_ends_at_the_first_of_its_requests_that_fails(tree):
    root = tree({"a.yaml": case(shell("touch second"))})
    (result,) = run_after(TWO_REQUESTS, "run")["results"]
    assert (result["outcome"], (root / "second").exists()) == ("failed", False)
