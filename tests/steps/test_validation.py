"""One validator: whatever `check` accepts, a dry run accepts too, given its parameters."""

import json
import random

import pytest

from tests.support.writing import case, expect, shell

VALUES = {
    "script": ["00", "01 02", "AT", "", "echo x", "loop://", "echo $(($V))"],
    "port": ["loop://", "other"],
    "encoding": ["hex", "text", "utf8"],
    "until": ["0a", "OK"],
    "length": ["2", "0"],
    "reply": ["none", "read"],
    "timeout_ms": ["50", "soon"],
    "baudrate": ["9600", "fast"],
    "prompt": ["> "],
    "kind": ["cleanup", "setup", "clean"],
    "retry": [{"every_ms": "1", "for_ms": "$V"}],
    "capture": [{"V": {"extractor": "reply.text"}}, {"W": {"extractor": "reply.stderr"}}],
    "not_applicable": ["no door"],
}
KEYS = {
    "shell": ["timeout_ms"],
    "open_serial": ["encoding", "until", "length", "reply", "baudrate", "prompt"],
    "serial_write": ["port", "encoding", "until", "length", "reply"],
    "serial_read": ["port", "until"],
    "console": ["port"],
    "close_serial": [],
    "get_system_info": [],
    "$V": [],
    "": [],
}


def mostly_first(chance, options):
    return options[0] if chance.random() < 0.6 else chance.choice(options)


def random_step(chance):
    command = chance.choice([*KEYS, *["shell", "serial_write", "open_serial"] * 4])
    keys = [key for key in KEYS[command] if chance.random() < 0.2]
    keys += ["script"] * (chance.random() < (0.97 if KEYS[command] else 0.03))
    keys += [key for key in VALUES if chance.random() < 0.005]
    step = {key: mostly_first(chance, VALUES[key]) for key in keys}
    for key in [key for key in keys if isinstance(step[key], str) and chance.random() < 0.15]:
        step[key] = "$V"
    if not command or chance.random() < 0.3:
        extractor = mostly_first(chance, ["text", "hex", "hex[1]", "exit_code", "elapsed_ms", "$V"])
        matcher = mostly_first(chance, ["equals", "not_equals", "at_most", "$V"])
        step["assertions"] = [expect(extractor, matcher, chance.choice(["00", "x", "$V"]))]
    return step | ({"command": command} if command else {})


@pytest.mark.parametrize("seed", range(3))
def test_whatever_check_accepts_a_dry_run_accepts(tree, cli, seed):
    chance = random.Random(seed)
    for number in range(250):
        steps = [random_step(chance) for _ in range(chance.randint(1, 4))]
        values = chance.sample(
            ["00", "2", "text", "none", "shell", "equals", "other", "loop://"], 2
        )
        given = {"SERIAL_PORT": "loop://", "V": values[0]}
        given |= (
            {"SERIAL_BAUDRATE": mostly_first(chance, VALUES["baudrate"])} if number % 9 == 0 else {}
        )
        matrix = {"V": values} if number % 4 == 0 else {}
        tree({f"t{number}.yaml": case(*steps, id=f"t{number}", parameters=given, matrix=matrix)})
    findings = json.loads(cli("check", "--format=json").stdout)["findings"]
    refused = {one["test"] for one in findings if one["severity"] == "error"}
    results = json.loads(cli("run", "--dry-run", "--format=json").stdout)["results"]
    rejected = {one["capability"]: one["reason"] for one in results if one["outcome"] == "error"}
    assert {name: why for name, why in rejected.items() if name not in refused} == {}
    assert 25 < len(rejected) < 225


WRITE = {"command": "serial_write", "script": "00"}
OPEN = {"command": "open_serial", "script": "loop://"}
JUDGE = {"assertions": [expect("hex", "equals", "00")]}


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([JUDGE], "no reply to judge"),
        ([WRITE | {"reply": "none"} | JUDGE], "no reply to judge"),
        ([OPEN | {"reply": "none"}, WRITE, JUDGE], "no reply to judge"),
        ([OPEN, WRITE | {"port": "other"}], "port is not open"),
        ([OPEN, OPEN | {"script": "$AUX"}, WRITE], "must name its port"),
        ([shell("true", capture={"A": {"extractor": "reply.stdot"}})], "did you mean stdout?"),
        ([OPEN, {"capture": {"A": {"extractor": "reply.text"}}}], "A cannot be captured"),
        ([shell("true"), JUDGE | {"retry": {"every_ms": 1, "for_ms": 1}}], "needs a command"),
        ([shell("true", retry={"every_ms": 1})], "for_ms is missing"),
    ],
)
def test_check_follows_a_variant_from_step_to_step(tree, cli, steps, words):
    tree({"a.yaml": case(*steps)})
    done = cli("check")
    assert (done.exit_code, words in done.output) == (1, True), done.output


@pytest.mark.parametrize(
    "steps",
    [
        [OPEN | {"script": "$PORT"}, WRITE | {"port": "loop://"}],
        [OPEN, {"command": "close_serial", "script": "$PORT"}, OPEN | {"script": "b"}, WRITE],
        [WRITE | {"encoding": "$ENCODING", "script": "AT"}],
        [{"command": "$COMMAND", "script": "x"}, JUDGE],
    ],
)
def test_check_leaves_to_the_run_what_waits_for_a_value(tree, cli, steps):
    tree({"a.yaml": case(*steps)})
    assert cli("check").output.startswith("ok")


@pytest.mark.parametrize(
    ("steps", "value"),
    [
        ([shell("true", expect("stdout", "matches", "$V"))], "("),
        ([{"command": "$V"}, {"assertions": [expect("stdout", "equals", "a")]}], "get_system_info"),
    ],
)
def test_an_assertion_that_a_value_spoils_is_refused_before_any_step(tree, run, steps, value):
    tree({"tc.yaml": case(shell("true"), *steps)})
    result = run(f"--param=V={value}").result
    assert (result["outcome"], result["steps"]) == ("error", [])
