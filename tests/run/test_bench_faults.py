"""Faults that are the bench's, and must be neither blamed on the product nor passed."""

import json
import time

import pytest

from tests.support.rig import AGENT
from tests.support.writing import ask, case, expect, shell


@pytest.mark.parametrize(
    ("step", "outcome"),
    [
        (shell("no-such-tool --x"), "error"),
        (shell("./a.yaml"), "error"),
        (shell("no-such-tool", expect("exit_code", "not_equals", "0")), "error"),
        (shell("no-such-tool", expect("exit_code", "equals", "0")), "error"),
        (shell("no-such-tool", expect("text", "equals", "a")), "error"),
        (shell("no-such-tool", expect("exit_code", "equals", "127")), "passed"),
        (
            shell("command -v no-such >/dev/null 2>&1", expect("exit_code", "at_least", "1")),
            "passed",
        ),
        (shell("command -v sh && no-such", expect("exit_code", "at_least", "1")), "error"),
        (shell("exit 125", expect("exit_code", "not_equals", "0")), "passed"),
    ],
)
def test_a_command_that_cannot_start_is_an_error_unless_expected(tree, run, step, outcome):
    tree({"a.yaml": case(step)})
    assert run().outcomes == [outcome]


def test_a_late_reply_answers_nothing_in_the_next_case(tree, run, device):
    def late(device, line):
        if line == b"slow":
            time.sleep(0.3)
            device.send(b"OK\n")

    slow, silent = ask("slow", timeout_ms=50), ask("silent", timeout_ms=600)
    tree({"a.yaml": case(slow), "b.yaml": case(silent, id="b")})
    last = run(f"--param=SERIAL_PORT={device(late).port}").results[-1]["steps"][-1]
    assert (last["outcome"], last["reply"]["text"]) == ("failed", "")


@pytest.mark.parametrize("settings", ["", f"command = {json.dumps(AGENT)}"], ids=["local", "agent"])
def test_a_device_s_last_words_are_kept_and_never_judged(tree, run, monkeypatch, settings):
    step = ask("go", expect("text", "equals", "by"))
    root = tree({"a.yaml": case(step), "scenario.toml": f"[bench.last_words]\n{settings}"})
    monkeypatch.setenv("TMPDIR", str(root))
    answer = run("--bench=last_words", "--param=SERIAL_PORT=pty:read line; printf by")
    assert (answer.outcomes, answer.result["steps"][0]["reply"]["text"]) == (["error"], "by")
    assert "needs a bench" in run(verb="rejudge").result["reason"]
