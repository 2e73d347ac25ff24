"""Text replies, consoles, `fail_on` and transcripts, from a case file or Python to the reports."""

import json
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from scenario.bench.driver import Passage, RawReply
from scenario.run.execute.masking import Masker
from scenario.run.execute.streams import Transcriber
from scenario.steps.expect.expectations import check_assertion, judge
from scenario.steps.model import Assertion
from tests.support.rig import AGENT, SCENARIO, eventually
from tests.support.scripted import in_pieces
from tests.support.writing import ask, case, expect, procedure, shell

SECRET = "s3cr3t-Xy7Qw9Lm"
MASKER = Masker([SECRET])
PROMPTED = {"command": "open_serial", "prompt": "=> ", "newline": "\n"}


def console(script, *assertions, **keys):
    return {"command": "console", "script": script, "assertions": assertions, **keys}


def on(device):
    return f"--param=SERIAL_PORT={device.port}"


def transcript(result, sent=False):
    """One direction of a result's transcript, with a star for each masked byte."""
    entries = [each for part in (*result["steps"], result) for each in part["transcript"]]
    digits = "".join(each["hex"] for each in entries if each["sent"] == sent)
    return bytes.fromhex(digits.replace("**", "2a"))


@pytest.fixture
def board(device):
    """Make a console that echoes, and answers each line as a table says."""

    def make(**answers):
        def behave(device, line):
            device.send(line + b"\r\n" + answers.get(line.decode(), b"") + b"=> ")

        return device(behave)

    return make


@pytest.mark.parametrize(
    ("assertion", "outcome"),
    [
        (expect("text", "equals", "load=25\nok"), "passed"),
        (expect("text", "equals", "\x1b[1mload=25\r\nok\r\n"), "passed"),
        (expect("text", "not_equals", "load=25\nok"), "failed"),
        (expect("text", "starts_with", "load"), "passed"),
        (expect("text", "contains", "25\r\nok"), "passed"),
        (expect("text", "not_contains", "load=25"), "failed"),
        (expect("text", "matches", r"\Aload=25\nok\Z"), "passed"),
        (expect("text", "equals", "25", pattern=r"\d+"), "passed"),
        (expect("text", "equals", "load", pattern=r"^\w+"), "passed"),
        (expect("text[-2:]", "equals", "ok"), "passed"),
        (expect("lines", "equals", ["load=25", "ok"]), "passed"),
        (expect("lines", "not_equals", ["load=25", "ok"]), "failed"),
        (expect("lines", "contains", "ok"), "passed"),
        (expect("lines[-1]", "equals", "ok"), "passed"),
        (expect("lines[2]", "not_equals", "x"), "failed"),
        (expect("raw", "contains", "\x1b[0m\r\n"), "passed"),
        (expect("length", "equals", 25), "passed"),
        (expect("text", "not_contains", "\x1b[1m"), "error"),
    ],
    ids=lambda value: value if isinstance(value, str) else str([*value.values()]),
)
def test_text_is_judged_as_a_person_reads_it(assertion, outcome):
    reply = RawReply(data=b"\r\nload=\x1b[1m25\x1b[0m\r\nok\r\n\r\n", from_port=True)
    expected = assertion["expected"]
    expected = tuple(expected) if isinstance(expected, list) else expected
    written = Assertion(
        0, assertion["extractor"], assertion["matcher"], expected, assertion.get("pattern", "")
    )
    check_assertion(written)
    judged = judge(written, reply)
    assert ("error" if judged.erred else "passed" if judged.verdict.passed else "failed") == outcome


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([console("ls")], "the port has no prompt"),
        ([PROMPTED, console("a\nreboot")], "one line with no control character"),
        ([PROMPTED | {"prompt_pattern": "x"}], "not both"),
        ([PROMPTED | {"prompt": "\n"}], "something in it that can be seen"),
        ([PROMPTED | {"newline": "\\r"}], "in double quotes"),
        ([PROMPTED | {"fail_on": ["ok", "(a|b"]}], "fail_on is no regular expression"),
        ([PROMPTED | {"fail_on": "panic|"}], "where there is no text"),
        ([{"command": "open_serial", "exit_code_from": "rc"}], "needs a prompt"),
        ([ask("a", until_pattern=r"OK\r\n")], r"its \r cannot match"),
        ([ask("a", listen_ms=5)], "until would do nothing"),
        ([ask("a", length={"size": 1})], "at"),
        ([ask("a", length={"at": 0, "order": "middle"})], "big, little"),
        ([{"command": "serial_read", "script": "a"}], "serial_read takes no script"),
    ],
)
def test_check_finds_what_cannot_work(tree, cli, steps, words):
    tree({"a.yaml": case(*steps)})
    done = cli("check")
    assert (done.exit_code, words in done.output) == (1, True), done.output


def test_a_value_cannot_type_a_second_command(tree, run, board):
    tree({"a.yaml": case(PROMPTED, console("echo $NAME"))})
    answer = run(on(rig := board()), "--param=NAME=x\rerase")
    assert (answer.outcomes, rig.frames) == (["error"], [])


def test_python_has_the_same_commands_and_rejudge_replays_them(tree, run, board):
    body = """
        t.open_serial(prompt="=> ", newline="\\n", exit_code_from="rc", fail_on=["panic"])
        reply = t.console("info")
        assert (reply.lines, reply.text, reply.exit_code) == (["a", "b"], "a\\nb\\n", 3)
        assert reply.raw == "\\x1b[1ma\\r\\nb\\r\\n"
        t.serial_write("info\\n", reply="none")
        assert t.serial_read(until_pattern="^b$").lines == ["a", "b"]
        assert t.serial_write("00 0a", encoding="hex", length={"at": 0, "plus": 3}).hex == "000d0a"
    """
    tree(procedure(body))
    answer = run(on(board(info=b"\x1b[1ma\r\nb\r\n", rc=b"3\r\n")))
    assert answer.outcomes == ["passed"], answer.result["reason"]
    again = run(verb="rejudge")
    assert (again.outcomes, transcript(again.result)) == (["passed"], transcript(answer.result))


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ('assert text == "ERROR" and text == "ERROR\\r\\n" and text in {"ERROR"}', "passed"),
        ('assert text != "ERROR"', "failed"),
        ('assert text == "ERR"', "failed"),
        ('t.shell("test $T", values={"T": text})', "passed"),
        ('assert not t.console("ask").exit_code', "error"),
    ],
)
def test_python_judges_a_console_as_a_case_file_does(tree, run, board, bench_name, line, outcome):
    body = f"""
        t.open_serial(prompt="=> ", newline="\\n")
        text = t.console("ask").text
        {line}
    """
    settings = f"[bench.{bench_name()}]\ncommand = {json.dumps(AGENT)}"
    tree(procedure(body) | {"scenario.toml": settings})
    answer = run(on(board(ask=b"ERROR\r\n")), f"--bench={bench_name()}")
    assert answer.outcomes == [outcome], answer.result["reason"]


def test_a_crash_in_a_precondition_is_no_skip_under_rejudge_either(tree, run, board):
    tree({"a.yaml": case(PROMPTED | {"fail_on": "panic"}, console("crash", kind="precondition"))})
    for answer in (run(on(board(crash=b"Kernel panic\r\n"))), run(verb="rejudge")):
        assert answer.outcomes == ["error"]


def test_a_command_that_a_device_lacks_is_an_error(tree, run, board):
    tree({"a.yaml": case(PROMPTED | {"exit_code_from": "rc"}, console("nosuch"))})
    assert run(on(board(rc=b"127\r\n"))).outcomes == ["error"]


CRASH = {"command": "serial_write", "script": "crash\n", "reply": "none"}
HEARD = {"command": "serial_read", "until": "panic"}


@pytest.mark.parametrize(
    "steps",
    [
        [console("crash")],
        [CRASH, shell("sleep 0.5")],
        [shell("true"), CRASH | {"kind": "cleanup"}, HEARD | {"kind": "cleanup"}],
        [console("crash", retry={"every_ms": 1, "for_ms": 60_000})],
    ],
    ids=["in a reply", "during a script", "in the cleanup", "in a retry"],
)
def test_fail_on_fails_the_case_at_any_moment_and_again_under_rejudge(tree, run, board, steps):
    tree({"a.yaml": case(PROMPTED | {"fail_on": "panic"}, *steps)})
    for answer in (run(on(board(crash=b"Kernel panic\r\n"))), run(verb="rejudge")):
        assert answer.outcomes == ["failed"], answer.result["reason"]
        assert answer.result["reason"].endswith("the device said what fail_on names: panic")


def test_rejudge_holds_the_transcript_against_a_new_fail_on(tree, run, board):
    tree({"a.yaml": case(PROMPTED, console("grep Oops"), console("warn"))})
    assert run(on(board(warn=b"WARNING: hot\r\n"))).outcomes == ["passed"]
    for pattern, outcome in (("WARNING", "failed"), ("Oops", "passed")):
        tree(
            {"a.yaml": case(PROMPTED | {"fail_on": pattern}, console("grep Oops"), console("warn"))}
        )
        assert run(verb="rejudge").outcomes == [outcome]


def test_a_failure_shows_lines_and_what_the_device_said_next(tree, cli, device):
    def behave(device, line):
        device.send(b"\x1b[31mone\r\ntwo\r\n.")
        device.send(b"FATAL: bus fault\r\n")

    tree({"a.yaml": case(ask("go", expect("text", "equals", "x"), until="."))})
    output = cli("run", on(device(behave)), "--junit", "j.xml").output
    for report in (output, Path("j.xml").read_text().replace("&lt;", "<")):
        assert "reply    one\n" in report
        assert "< .FATAL: bus fault\n" in report


def test_a_crash_between_two_commands_is_in_the_report(tree, cli, board):
    steps = PROMPTED, console("crash"), console("next", expect("text", "equals", "x"))
    tree({"a.yaml": case(*steps)})
    assert "< Oops\n" in cli("run", on(board(crash=b"Oops\r\n"))).output


@pytest.mark.parametrize("settings", ["", f"command = {json.dumps(AGENT)}"], ids=["local", "agent"])
def test_live_prints_masked_lines_while_the_step_goes_on(
    tree, device, bench_name, monkeypatch, settings
):
    def behave(device, line):
        for piece in (b"\x1b[1mkey " + SECRET[:6].encode(), SECRET[6:].encode() + b"\r\nlogin: "):
            device.send(piece)
            time.sleep(0.3)

    monkeypatch.setenv("KEY", SECRET)
    step = ask("boot $KEY", until="the end", timeout_ms=120_000)
    files = {"a.yaml": case(step, parameters={"KEY": {"env": "KEY"}})}
    tree(files | {"scenario.toml": f"[bench.{bench_name()}]\n{settings}"})
    command = [SCENARIO, "run", "--live", f"--bench={bench_name()}", on(rig := device(behave))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        shown = ""
        while "< login: " not in shown and (line := running.stdout.readline()):
            shown += line
        rig.send(b"the end")
        assert running.wait() == 0
    assert "> boot ***" in shown
    assert "< key " in shown
    assert not any(SECRET[at : at + 3] in shown for at in range(len(SECRET) - 2))


@pytest.mark.parametrize("in_setup", [False, True])
def test_a_captured_part_of_a_secret_is_masked_on_the_wire(tree, board, monkeypatch, in_setup):
    monkeypatch.setenv("KEY", SECRET)
    taking = shell("echo $KEY") | {"capture": {"PIN": {"extractor": "reply.text[7:12]"}}}
    steps = PROMPTED, console("unlock $PIN", expect("text", "equals", "open"))
    files = {"a.yaml": case(taking, *steps)}
    if in_setup:
        files = {"package.yaml": json.dumps({"setup": [taking]}), "a.yaml": case(*steps)}
    tree(files | {"projects/p.yaml": "parameters: {KEY: {env: KEY}}"})
    command = [SCENARIO, "run", "--live", "--project=p", on(board())]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert output.count("< unlock *****\n") == 2, output
    assert SECRET[7:12] not in output


def test_the_verdict_and_the_masking_are_the_same_in_any_pieces(tree, run, device, monkeypatch):
    """The cuts fall inside escapes, characters, echoes, prompts and the secret."""
    secret = SECRET.encode()
    coloured = secret[:5] + b"\x1b[1m" + secret[5:11] + b" \r" + secret[11:]
    outputs = {
        b"login " + secret: b"\x1b[32mw\xc3\xa9lcome\x1b[0m\r\n",
        b"show": b"key=" + coloured + b";\r\ntemp=425\r\n",
        b"test": b"ERR\x1b[31mOR\r\n",
    }
    rng = random.Random(13)

    def behave(device, line):
        stream = line + b"\r\n" + outputs.get(line, b"") + b"\x1b[1m=>\x1b[0m "
        for piece in in_pieces(rng, stream, pause=0.02):
            device.send(piece) if isinstance(piece, bytes) else time.sleep(piece)

    monkeypatch.setenv("KEY", SECRET)
    steps = [
        PROMPTED,
        ask(" ") | {"until": "=> "},
        console("login $KEY", expect("text", "equals", "wélcome")),
        ask("show", until="key=s3"),
        {
            "command": "serial_read",
            "assertions": [expect("text", "equals", 425, pattern=r"p=(\d+)")],
        },
        console("test", expect("text", "not_contains", "ERROR")),
    ]
    rounds = {"ROUND": [*range(12)]}
    tree({"a.yaml": case(*steps, parameters={"KEY": {"env": "KEY"}}, matrix=rounds)})
    results = run(on(device(behave))).results
    seen = {
        (tuple(step["outcome"] for step in one["steps"]), transcript(one), transcript(one, True))
        for one in results
    }
    assert (len(results), len(seen)) == (12, 1), seen
    ((outcomes, heard, sent),) = seen
    assert outcomes == (*["passed"] * 5, "failed")
    assert b"login " + b"*" * len(secret) + b"\n" in sent
    assert b"\nkey=" + b"*" * len(coloured) + b";\r\n" in heard


@pytest.mark.parametrize("inserted", [b"", b"\x1b[1;31m", b" \r", b"\r\n"])
def test_a_transcript_is_masked_alike_wherever_a_step_ends(inserted):
    secret = SECRET.encode()
    for place in range(1, len(secret)):
        broken = secret[:place] + inserted + secret[place:]
        stream = b"so, key=" + broken + b";s3\n"
        for cut in range(1, len(stream)):
            transcriber, kept = Transcriber(MASKER), ()
            for piece in (stream[:cut], stream[cut:]):
                transcriber.add([Passage("port", False, 0, piece)])
                kept += transcriber.take()
            kept += transcriber.flush()
            heard = b"".join(each.data.data for each in kept)
            assert heard == b"so, key=" + b"*" * len(broken) + b";s3\n", (place, cut)


def test_100_mb_unasked_cost_a_bounded_store_and_fail_on_still_sees_them(tree, run):
    flood = "head -c 50000000 /dev/zero"
    port = f"pty:{flood}; echo panic; {flood}; touch done; cat"
    opening = {"command": "open_serial", "script": port, "fail_on": "panic"}
    wait = shell("until [ -e done ]; do sleep 0.1; done", timeout_ms=300_000)
    root = tree({"a.yaml": case(opening, wait)})
    result = run().result
    assert result["reason"].endswith("fail_on names: panic")
    entries = [each for part in (*result["steps"], result) for each in part["transcript"]]
    assert sum(each["skipped"] + len(each["hex"]) // 2 for each in entries) == 100_000_006
    assert sum(file.stat().st_size for file in (root / ".scenario").rglob("*")) < 16 * 2**20


def test_a_killed_run_keeps_the_transcript_of_each_finished_step(tree, run, board):
    steps = PROMPTED, console("one"), console("two"), shell("touch begun; sleep 300")
    tree({"a.yaml": case(*steps)})
    with subprocess.Popen([SCENARIO, "run", on(board(one=b"1\r\n", two=b"2\r\n"))]) as running:
        eventually(Path("begun").exists)
        running.send_signal(signal.SIGKILL)
    assert transcript(run(verb="report").result).endswith(b"one\r\n1\r\n=> two\r\n2\r\n=> ")


@pytest.mark.parametrize(
    ("ending", "waits"),
    [({"idle_ms": 40}, True), ({"length": 1}, False), ({"listen_ms": 40}, False)],
)
def test_a_result_knows_its_wait_for_silence(tree, run, ending, waits):
    write = {"command": "serial_write", "script": "00", **ending}
    tree({"tc.yaml": case(write, write)})
    result = run("--param=SERIAL_PORT=loop://").result
    assert result["outcome"] == "passed"
    assert result["silence_ms"] >= 80 if waits else result["silence_ms"] == 0
