"""The examples of the pages on case files and procedures, run against devices that fit them."""

import os

import pytest
import yaml

from tests.support.manual import blocks
from tests.support.writing import case, markdown, procedure

# Gives each answer once the bytes before it have come. With None, it goes away.
DEVICE = """
import os, sys, time
for request, answer in {dialogue!r}:
    heard = b""
    while not heard.endswith(request):
        heard += os.read(0, 1)
    if answer is None:
        sys.exit()
    os.write(1, answer)
time.sleep(600)
"""
PORT = "pty:python3 device.py"


@pytest.fixture
def device(tree):
    return lambda *dialogue: tree({"device.py": DEVICE.format(dialogue=dialogue)})


@pytest.fixture
def program(tree, monkeypatch):
    """Put a shell script on the path."""

    def install(name, script):
        folder = tree({f"bin/{name}": f"#!/bin/sh\n{script}\n"}) / "bin"
        (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    return install


def steps_with(words, page="consoles"):
    (text,) = [block for block in blocks(page, "yaml") if words in block]
    return yaml.safe_load(text)


def test_the_reference_s_case_file_passes(tree, run):
    tree({"loopback.yaml": blocks("case-files", "yaml")[0]})
    answer = run("--target=ICCE/watch", "--target=ICCE/watch/nord")
    assert answer.outcomes == ["passed", "passed"]
    assert [result["variant"] for result in answer.results] == ["icce", "icce.nord"]


def test_the_manual_s_project_loads(tree, run):
    (project,) = blocks("parameters", "yaml")
    tree({"a.yaml": blocks("case-files", "yaml")[0], "projects/estate.yaml": project})
    answer = run("--project=estate", "--param=SERIAL_PORT=loop://")
    assert answer.outcomes == ["passed", "skipped"]


def test_the_examples_between_steps_pass(tree, run):
    python = "".join(blocks("between-steps", "python"))
    tree({"order.yaml": blocks("between-steps", "yaml")[0]} | procedure(python))
    assert run().outcomes == ["passed", "passed"]


def test_the_shell_adds_in_both_languages(tree, run):
    tree({"a.yaml": blocks("consoles", "yaml")[0]} | procedure(blocks("consoles", "python")[0]))
    assert run().outcomes == ["passed", "passed"]


@pytest.mark.parametrize(
    ("words", "dialogue"),
    [
        ("AT+CSQ", [(b"AT+CSQ\r", b"AT+CSQ\r\r\n+CSQ: 17,99\r\n\r\nOK\r\n")]),
        ("listen_ms", []),
    ],
)
def test_an_exchange_passes_with_a_device_that_answers_so(tree, device, run, words, dialogue):
    device(*dialogue)
    opening = {"command": "open_serial", "script": PORT}
    tree({"a.yaml": case(opening, *steps_with(words))})
    assert run().outcomes == ["passed"]


def test_a_login_is_answered_before_the_first_prompt(tree, run):
    getty = 'printf "login: "; read user; printf "Password: "; read word; PS1="$user $word# " sh -i'
    opening = {"command": "open_serial", "script": "pty:sh getty", "prompt": "root s3cret# "}
    typing = {"command": "console", "script": "true"}
    tree({"getty": getty, "a.yaml": case(opening, *steps_with("Password"), typing)})
    assert run("--param=PASSWORD=s3cret").outcomes == ["passed"]


def test_a_read_sees_the_boot_that_a_script_caused(tree, program, run):
    program("relay", "printf 'Booting\\nlogin: ' > console")
    opening, *rest = steps_with("relay cycle")
    opening["script"] = "pty:tail -f console"
    tree({"console": "", "a.yaml": case(opening, *rest)})
    assert run().outcomes == ["passed"]


def test_a_port_goes_away_and_is_opened_again(tree, device, run):
    device((b"reboot\r", None))
    tree({"a.yaml": case(*steps_with("until_gone"))})
    assert run(f"--param=SERIAL_PORT={PORT}").outcomes == ["passed"]


@pytest.mark.parametrize(("after", "outcome"), [(b"\x01\x00", "passed"), (b"\x00\xff", "failed")])
def test_the_counter_must_go_up_by_one(tree, device, program, run, after, outcome):
    program("relay", "true")
    device((b"\x81\x60\x00", b"\x00\xff"), (b"\x81\x60\x00", after))
    steps = "Read the counter.", "Press the button.", "Check that the counter went up by one."
    code = blocks("python-procedures", "python")[0]
    tree({"pkg/package.md": markdown(*steps), "pkg/one.py": code})
    answer = run(f"--param=SERIAL_PORT={PORT}", "--param=BUTTON=2", "--target=ICCE/watch")
    assert answer.outcomes == [outcome]


def test_the_motor_is_stopped_whatever_happened(tree, run):
    tree(procedure(blocks("python-procedures", "python")[1], steps=["Drive the motor."]))
    answer = run("--param=SERIAL_PORT=loop://")
    assert answer.outcomes == ["passed"]
    assert [step["reply"]["hex"] for step in answer.result["steps"]] == ["10", "10"]


@pytest.mark.parametrize(("door", "outcome"), [("locked", "passed"), ("open", "failed")])
def test_an_open_door_in_a_pool_fails_the_case(tree, run, door, outcome):
    top = f"from concurrent.futures import ThreadPoolExecutor\ndoors = ['locked', {door!r}]"
    tree(procedure(f"t.shell('true')\n{blocks('python-procedures', 'python')[2]}", top))
    assert run().outcomes == [outcome]


def test_a_watch_waives_the_rear_doors(tree, program, run):
    program("doors", "false")
    steps = ["Check the front doors.", "Check the rear doors."]
    front = f"with t.step({steps[0]!r}):\n    t.shell('true')\n"
    tree(procedure(front + blocks("running", "python")[0], steps=steps))
    assert run("--target=CCC/watch", "--target=CCC/phone").outcomes == ["passed", "failed"]


@pytest.mark.parametrize(("status", "outcome"), [(0, "passed"), (3, "failed")])
def test_a_flasher_s_status_counts_through_tee(tree, program, run, status, outcome):
    program("flash-tool", f'echo "Verified $2"; exit {status}')
    folder = tree({"a.yaml": case(*steps_with("flash-tool", "shell-scripts"))})
    assert run("--param=IMAGE=app 2.bin").outcomes == [outcome]
    assert (folder / "flash.log").read_text() == "Verified app 2.bin\n"


def test_the_scripts_print_and_fail_as_shown(tree, run):
    scripts = [*blocks("shell-scripts", "sh"), "cat missing | wc -l"]
    steps = [{"command": "shell", "script": script} for script in scripts]
    tree({"boot.log": "fine\n", "a.yaml": case(*steps)})
    answer = run("--param=NAME=$(true) *")
    assert answer.steps == ["passed", "passed", "failed"]
    assert [step["reply"]["stdout"].strip() for step in answer.result["steps"][:2]] == [
        "0",
        "$(true) *",
    ]
    assert blocks("shell-scripts", "text")[0].strip() in answer.result["reason"]
