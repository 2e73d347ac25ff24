import pytest

from tests.support.writing import ask, case, expect, procedure, shell

CLEANUP = shell("echo >> count", kind="cleanup")


def status_in_the_fifth_byte(device, line):
    device.send(b"\x5a\x01\x02\x03\x00")


def as_case(slice_):
    step = {"command": "serial_write", "script": "80 0a", "length": 5}
    return {"one.yaml": case(step | {"assertions": [expect(f"hex{slice_}", "equals", "0x00")]})}


def as_python(slice_):
    return procedure(
        f"t.serial_write('80 0a', length=5)\nt.expect('reply.hex{slice_}', 'equals', 0)"
    )


@pytest.mark.parametrize(("files", "reference"), [(as_case, "one"), (as_python, "pkg/one")])
def test_a_corrected_extractor_passes_with_the_device_gone(
    tree, run, cli, device, files, reference
):
    tree(files("[0:2]"))
    reader = device(status_in_the_fifth_byte)
    failed = run("--param", f"SERIAL_PORT={reader.port}")
    assert (failed.status, failed.result["steps"][0]["expectations"][0]["actual"]) == (1, "5a")
    original = cli("report", 1, "--format=json").output
    reader.unplug()

    assert run(verb="rejudge").status == 1
    tree(files("[8:10]"))
    again = run(verb="rejudge")

    assert (again.status, again.outcomes) == (0, ["passed"])
    assert cli("report", 1, "--format=json").output == original
    history = cli("history", reference).output.splitlines()
    for mark, text in (("-", "hex[0:2]"), ("+", "hex[8:10]")):
        assert any(line.strip().startswith(mark) and text in line for line in history)
    assert all(any(word in line for line in history) for word in ("failed", "passed"))


A, B = shell("echo a"), shell("echo b")
A_IS_WRONG = shell("echo a", expect("text", "equals", "x"))
EDITS = {
    "nothing": ([A, B], [A, B], "passed"),
    "a stricter expectation": ([A, B], [A_IS_WRONG, B], "failed"),
    "a last step removed": ([A, B], [A], "error"),
    "a changed script": ([A, B], [A, shell("echo c")], "error"),
    "a shorter timeout": ([A], [A | {"timeout_ms": 1}], "error"),
    "a step removed": ([A, B], [B], "error"),
    "steps swapped": ([A, B], [B, A], "error"),
    "a step added": ([A], [A, A], "error"),
    "a step that never ran": ([A_IS_WRONG, B], [A, B], "error"),
    "one that never ran, like the cleanup": ([A_IS_WRONG], [A, shell("echo >> count")], "error"),
    "an exit code": ([shell("exit 1")], [shell("exit 1")], "failed"),
    "an exit code, now expected": (
        [shell("exit 1")],
        [shell("exit 1", expect("exit_code", "equals", 1))],
        "passed",
    ),
    "a timeout": ([shell("sleep 60", timeout_ms=50)], [shell("sleep 60", timeout_ms=50)], "failed"),
    "a bench's error": ([ask("a")], [ask("a")], "error"),
    "output that was cut": (
        [shell("head -c 5000000 /dev/zero")],
        [shell("head -c 5000000 /dev/zero", expect("text", "not_contains", "x"))],
        "error",
    ),
}


@pytest.mark.parametrize(("then", "now", "outcome"), EDITS.values(), ids=EDITS)
def test_only_the_replies_to_the_same_commands_are_judged(tree, run, then, now, outcome):
    port = {"SERIAL_PORT": "./none"}
    root = tree({"a.yaml": case(*then, CLEANUP, parameters=port)})
    run()
    tree({"a.yaml": case(*now, CLEANUP, parameters=port)})
    result = run(verb="rejudge").result
    assert result["outcome"] == outcome
    assert outcome != "error" or "needs a bench" in result["reason"]
    assert (root / "count").read_text() == "\n"


def test_the_run_s_own_parameters_are_used_and_the_case_file_s_of_today(tree, run):
    def files(wanted, word="a"):
        step = shell("echo $P$Q$WORD", expect("text", "equals", "$WANTED"))
        return {"a.yaml": case(step, parameters={"P": 0, "WORD": word, "WANTED": wanted})}

    tree(files("wrong") | {"projects/p.yaml": "parameters: {P: 1}"})
    assert run("--project=p", "--param=Q=2").outcomes == ["failed"]
    tree(files("12a") | {"projects/p.yaml": "parameters: {P: 9}"})
    assert run(verb="rejudge").outcomes == ["passed"]
    tree(files("12a", word="b"))
    assert "needs a bench" in run(verb="rejudge").result["reason"]


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        (expect("text[0:2]", "equals", "ok"), "passed"),
        (expect("text", "contains", "ok"), "passed"),
        (expect("hex[-2:]", "equals", "0a"), "passed"),
        (expect("length", "equals", 11), "passed"),
        (expect("text", "not_contains", "hunter"), "error"),
        (expect("text", "contains", "***"), "error"),
        (expect("hex[6:8]", "not_equals", "68"), "error"),
        (expect("text[0:2]", "not_equals", "$PIN"), "error"),
    ],
)
def test_what_depends_on_a_secret_needs_a_bench(tree, run, monkeypatch, check, outcome):
    secret = {"PIN": {"env": "THE_PIN"}}
    monkeypatch.setenv("THE_PIN", "hunter2")
    tree({"a.yaml": case(shell("echo ok $PIN"), parameters=secret)})
    run()
    monkeypatch.delenv("THE_PIN")
    tree({"a.yaml": case(shell("echo ok $PIN", check), parameters=secret)})
    result = run(verb="rejudge").result
    assert result["outcome"] == outcome
    assert outcome == "passed" or "needs a bench" in result["reason"]


@pytest.mark.parametrize(
    "body",
    [
        "reply = t.shell('echo $PIN')\ntry:\n    assert 'x' not in reply.text\n"
        "except ValueError:\n    pass",
        "assert t.params['PIN'] not in t.shell('true').text",
    ],
)
def test_python_that_reads_a_secret_needs_a_bench(tree, run, monkeypatch, body):
    monkeypatch.setenv("THE_PIN", "hunter2")
    tree(procedure(body) | {"projects/p.yaml": "parameters: {PIN: {env: THE_PIN}}"})
    assert run("--project=p").outcomes == ["passed"]
    result = run(verb="rejudge").result
    assert result["outcome"] == "error"
    assert "needs a bench" in result["reason"]


def test_a_case_that_is_gone_is_an_error(tree, run):
    root = tree({"a.yaml": case(A)})
    run()
    (root / "a.yaml").unlink()
    assert run(verb="rejudge").outcomes == ["error"]
