"""Captured values, polling, kinds of step, measurements, attachments and known failures."""

import json
import shutil
from pathlib import Path

import pytest

from scenario.bench.requests import MAX_FILE_BYTES
from tests.support.writing import case, expect, markdown, procedure, shell

COUNTS = "echo x >> tries; wc -l < tries"
QUICKLY = {"every_ms": 1, "for_ms": 20_000}
CLEANUP = shell("touch cleaned", kind="cleanup")


def capturing(script, pattern="", name="KEY", **fields):
    return shell(script, capture={name: {"extractor": "reply.text", "pattern": pattern}}, **fields)


def test_a_captured_value_reaches_later_steps_as_data(tree, run):
    first = capturing("echo 'key: a b;$(touch pwned)'", "key: (.*)")
    root = tree({"a.yaml": case(first, shell("printf %s $KEY", expect("text", "equals", "$KEY")))})
    steps = run().result["steps"]
    assert steps[0]["captured"] == {"KEY": "a b;$(touch pwned)"}
    assert (steps[1]["outcome"], steps[1]["reply"]["stdout"]) == ("passed", "a b;$(touch pwned)")
    assert not (root / "pwned").exists()
    assert run(verb="rejudge").outcomes == ["passed"]


def test_a_captured_value_is_no_part_of_the_hash(tree, run):
    tree({"a.yaml": case(capturing(COUNTS), shell("echo $KEY"))})
    first, second = run().result, run().result
    assert [one["steps"][1]["script"] for one in (first, second)] == ["echo 1", "echo 2"]
    assert first["procedure_hash"] == second["procedure_hash"]


def test_a_value_that_is_not_there_fails_its_step(tree, run):
    tree({"a.yaml": case(capturing("echo none", r"\d+"), shell("echo $KEY", kind="cleanup"))})
    answer = run()
    assert (answer.outcomes, answer.steps) == (["failed"], ["failed", "error"])
    assert "KEY was not captured: the pattern does not match" in answer.result["reason"]
    assert "no step has captured it" in answer.result["steps"][1]["reason"]


def test_a_captured_value_that_does_not_fit_its_place_is_an_error(tree, run):
    tree({"a.yaml": case(capturing("echo soon"), shell("true", timeout_ms="$KEY"), CLEANUP)})
    answer = run()
    assert answer.steps == ["passed", "error", "passed"]
    assert "timeout_ms must be a whole number" in answer.result["reason"]


def test_a_captured_part_of_a_secret_stays_masked(tree, run, monkeypatch):
    monkeypatch.setenv("TOKEN", "Zq81xKp0vW-77aa")
    steps = capturing("echo $TOKEN", "^(.....)"), shell("echo $KEY")
    root = tree({"a.yaml": case(*steps, parameters={"TOKEN": {"env": "TOKEN"}})})
    answer = run()
    assert (answer.outcomes, "Zq81x" in answer.output) == (["passed"], False)
    assert not any(b"Zq81x" in f.read_bytes() for f in root.glob(".scenario/*") if f.is_file())
    assert "needs a bench" in run(verb="rejudge").result["reason"]


def test_python_hands_values_to_a_script_as_data(tree, run):
    tree(
        procedure(
            "assert t.shell('echo $KEY ${n}', values={'KEY': '*;', 'n': 2}).text == '*; 2\\n'"
        )
    )
    assert run().outcomes == ["passed"]
    tree(procedure("t.shell('echo $key', values={'key': 1})"))
    assert "no placeholder ${key}" in run().result["reason"]


POLLS = {
    "retry": {"a.yaml": case(shell(COUNTS, expect("json", "equals", 3), retry=QUICKLY))},
    "an exit code": {"a.yaml": case(shell(f"test $({COUNTS}) = 3", retry=QUICKLY))},
    "a truth": procedure(f"t.poll(lambda: t.shell({COUNTS!r}).json == 3, **{QUICKLY})"),
    "a match": procedure(
        f"t.poll(lambda: re.search('3', t.shell({COUNTS!r}).text), **{QUICKLY})", "import re"
    ),
    "an assert": procedure(
        f"def third():\n    assert t.shell({COUNTS!r}).json == 3\nt.poll(third, **{QUICKLY})"
    ),
    "an expectation": procedure(
        f"def third():\n    t.shell({COUNTS!r})\n    t.expect('reply.json', 'equals', 3)\n"
        f"t.poll(third, **{QUICKLY})"
    ),
}


@pytest.mark.parametrize("files", POLLS.values(), ids=POLLS)
def test_polling_keeps_the_last_attempt_and_their_number(tree, run, files):
    tree(files)
    result = run().result
    assert result["outcome"] == "passed"
    assert [(step["outcome"], step["attempts"]) for step in result["steps"]] == [("passed", 3)]
    assert run(verb="rejudge").outcomes == ["passed"]


def test_polling_gives_up_with_the_last_failure(tree, run):
    step = shell(COUNTS, expect("json", "equals", 0), retry={"every_ms": 1, "for_ms": 200})
    root = tree({"a.yaml": case(step, CLEANUP)})
    first = run().result["steps"][0]
    tries = len((root / "tries").read_text().split())
    assert (first["outcome"], first["attempts"]) == ("failed", tries)
    assert first["expectations"][0]["actual"] == str(tries)
    assert run(verb="rejudge").outcomes == ["failed"]


def test_an_error_is_not_retried(tree, run):
    tree({"a.yaml": case(shell("no-such-tool", retry=QUICKLY))})
    (step,) = run().result["steps"]
    assert (step["outcome"], step["attempts"]) == ("error", 1)


def test_a_stored_attempt_cannot_show_that_no_later_one_would_hold(tree, run):
    tree(POLLS["retry"])
    run()
    tree({"a.yaml": case(shell(COUNTS, expect("json", "equals", 4), retry=QUICKLY))})
    result = run(verb="rejudge").result
    assert (result["outcome"], "needs a bench" in result["reason"]) == ("error", True)


UNMET = shell("echo 1", expect("text", "equals", 2), kind="precondition")
KINDS = {
    "setup fails": ([shell("false", kind="setup")], "error"),
    "setup holds": ([shell("true", kind="setup")], "passed"),
    "an unmet precondition": ([UNMET], "skipped"),
    "its exit code": ([shell("false", kind="precondition")], "skipped"),
    "its timeout": ([shell("sleep 60", kind="precondition", timeout_ms=50)], "error"),
    "its missing tool": ([shell("no-such-tool", kind="precondition")], "error"),
    "then a failed cleanup": ([UNMET, shell("false", kind="cleanup")], "error"),
}


@pytest.mark.parametrize(("steps", "outcome"), KINDS.values(), ids=KINDS)
def test_the_kind_of_a_step_says_whose_fault_it_is(tree, run, steps, outcome):
    root = tree({"a.yaml": case(*steps, shell("touch later"), CLEANUP)})
    assert run().outcomes == [outcome]
    assert (root / "cleaned").exists()
    assert (root / "later").exists() == (outcome == "passed")


PYTHON = {
    "setup": ("with t.setup():\n    t.shell('false')", "error", "setup step 1"),
    "an assert in setup": ("with t.setup():\n    assert t.target.oem == 'x'", "error", "setup"),
    "a skip": ("t.shell('true')\nt.skip('no SIM card')", "skipped", "no SIM card"),
    "a skip after a failure": ("t.shell('false')\nt.skip('no SIM card')", "failed", "exited"),
    "a measurement": ("t.measure('rail', 3.31, 'between', [3.2, 3.4], unit='V')", "passed", ""),
    "a bad one": ("t.measure('rail', 3.5, 'at_most', 3.4, unit='V')", "failed", "actual 3.5"),
    "no number": ("t.measure('rail', float('nan'), 'not_equals', 0)", "failed", "no number"),
    "measured bytes": ("t.measure('crc', b'\\x01\\x02', 'equals', 0x0102)", "passed", ""),
    "a poll that judges nothing": (
        "t.poll(lambda: t.shell('true') and None, every_ms=1, for_ms=1)",
        "failed",
        "returned None",
    ),
}


@pytest.mark.parametrize(("body", "outcome", "words"), PYTHON.values(), ids=PYTHON)
def test_the_same_in_python(tree, run, body, outcome, words):
    tree(procedure(body))
    result = run().result
    assert (result["outcome"], words in result["reason"]) == (outcome, True), result["reason"]


def test_thousands_of_expectations_on_one_reply_are_all_kept(tree, run):
    body = "t.shell('echo 1; exit 3')\nfor _ in range(2000): t.expect('reply.json', 'equals', 1)"
    tree(procedure(body + "\nt.expect('reply.exit_code', 'equals', 3)"))
    answer = run()
    assert set(answer.steps) == {"passed"}
    assert sum(len(step["expectations"]) for step in answer.result["steps"]) == 2001


def attached(root):
    from scenario.results.store import open_store

    with open_store(root) as store:
        return [one for step in store.read().results[0].steps for one in step.attachments]


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": case(shell("echo $PIN > log; false", attach="log"))},
        procedure("try:\n    t.shell('echo $PIN > log; false')\nfinally:\n    t.attach('log')"),
    ],
    ids=["case", "python"],
)
def test_a_file_is_kept_with_a_failure_and_masked(tree, run, monkeypatch, files):
    monkeypatch.setenv("PIN", "8361-5529")
    root = tree(files | {"projects/p.yaml": "parameters: {PIN: {env: PIN}}"})
    for verb in (("--project=p",), ()):
        assert run(*verb, verb="run" if verb else "rejudge").outcomes == ["failed"]
        assert [(one.name, one.data) for one in attached(root)] == [("log", b"*********\n")]


@pytest.mark.parametrize("kind", ["gztar", "bztar", "xztar", "zip"])
@pytest.mark.parametrize("text", ["8361-5529", "nothing"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_secret_is_masked_inside_a_compressed_file(tree, run, monkeypatch, kind, text):
    monkeypatch.setenv("PIN", "8361-5529")
    root = tree({"logs/a": f"[{text}]" * 9, "projects/p.yaml": "parameters: {PIN: {env: PIN}}"})
    archive = Path(shutil.make_archive(root / "packed", kind, root / "logs"))
    tree({"a.yaml": case(shell("true", attach=archive.name))})
    for verb in (("--project=p",), ()):
        assert run(*verb, verb="run" if verb else "rejudge").outcomes == ["passed"]
        [kept] = attached(root)
        assert (kept.data == archive.read_bytes(), kept.truncated) == (text == "nothing", False)
        (root / "copy").write_bytes(kept.data)
        shutil.unpack_archive(root / "copy", root / "out", kind)
        assert (root / "out/a").read_text() == f"[{text.replace('8361-5529', '*' * 9)}]" * 9


def test_a_missing_file_is_an_error_and_a_huge_one_is_cut(tree, run):
    root = tree({"a.yaml": case(shell("true"), {"attach": "log"})})
    assert "there is no file log" in run().result["reason"]
    tree({"log": bytes(MAX_FILE_BYTES + 1)})
    assert run().outcomes == ["passed"]
    assert [(len(one.data), one.truncated) for one in attached(root)] == [(MAX_FILE_BYTES, True)]


def test_a_step_that_failed_also_names_its_missing_file(tree, run):
    tree({"a.yaml": case(shell("echo yes", expect("text", "equals", "no"), attach="log"))})
    result = run().result
    assert result["outcome"] == "failed"
    assert all(words in result["reason"] for words in ("there is no file log", "yes"))


def known(*steps):
    return {"a.yaml": case(variants=[{"known_failure": "BUG-7", "steps": steps}])}


UNMET, UNJUDGEABLE = expect("text", "equals", "no"), expect("json", "equals", "yes")


def known_in_python(body):
    files = procedure(body)
    return files | {"pkg/one.py": files["pkg/one.py"].replace("()", '(known_failure="BUG-7")', 1)}


@pytest.mark.parametrize(
    ("files", "outcome", "status"),
    [
        (known(shell("false")), "known", 0),
        (known(shell("true")), "failed", 1),
        (known(shell("no-such-tool")), "error", 2),
        (known(shell("false"), shell("false", kind="cleanup")), "error", 2),
        (known(shell("echo true", UNMET)), "known", 0),
        (known(shell("echo true", UNMET, UNJUDGEABLE)), "error", 2),
        (known(shell("echo true", UNJUDGEABLE, UNMET)), "error", 2),
        (known(shell("touch log", UNMET, attach="log")), "known", 0),
        (known(shell("true", UNMET, attach="log")), "error", 2),
        (known(shell("false", attach="log")), "error", 2),
        (known_in_python("t.shell('false')"), "known", 0),
        (known_in_python("t.shell('true')"), "failed", 1),
    ],
)
def test_a_known_failure_is_expected_and_never_covered(tree, run, cli, files, outcome, status):
    tree(files)
    answer = run()
    assert (answer.outcomes, answer.status, answer.result["known"]) == ([outcome], status, "BUG-7")
    assert "\n0% covered" in cli("coverage").output


STEPS = ("One.", "Two.", "   1. Inner.")
WAIVING = {
    "python": procedure(
        """
        with t.step("One."):
            t.shell("true")
        with t.step("Two."):
            t.not_applicable("this model has no door")
            with t.step("Inner."):
                t.shell("touch ran")
        """,
        steps=STEPS,
    ),
    "case": {
        "pkg/package.md": markdown(*STEPS),
        "pkg/one.yaml": json.dumps(
            {
                "variants": [
                    {
                        "steps": [
                            shell("true", step="One."),
                            shell(
                                "touch ran", step="Two.", not_applicable="this model has no door"
                            ),
                            shell("touch ran"),
                            shell("touch ran", step=["Two.", "Inner."]),
                        ]
                    }
                ]
            }
        ),
    },
}


@pytest.mark.parametrize("files", WAIVING.values(), ids=WAIVING)
def test_a_step_is_waived_visibly_with_all_under_it(tree, run, files):
    root = tree(files)
    answer = run()
    assert (answer.outcomes, answer.steps[:3]) == (["passed"], ["passed", "waived", "not_run"])
    assert answer.result["reason"] == '1 step not applicable: "Two." (this model has no door)'
    assert not (root / "ran").exists()


def test_a_case_cannot_pass_by_waiving_everything(tree, run):
    tree(procedure("t.shell('true')\nt.not_applicable('no door')"))
    assert "verifies nothing" in run().result["reason"]


def test_a_second_turn_of_a_loop_is_not_a_later_step_with_the_same_words(tree, run):
    ping = 'with t.step("Ping."): t.shell("true")'
    tree(procedure(f"for _ in 1, 2:\n    {ping}\nif not t:\n    {ping}", steps=("Ping.", "Ping.")))
    assert "1 step not run" in run().result["reason"]


WANTS = shell("echo OPEN", expect("text", "equals", "$WANT"))
PROJECT = {"projects/p.yaml": "parameters: {WANT: LOCKED, AUX: none}"}
OVERRIDES = {
    "an expected value": ({"a.yaml": case(WANTS, parameters={"WANT": "LOCKED"})}, ["WANT"]),
    "a project's": ({"a.yaml": case(WANTS)} | PROJECT, []),
    "under a project's": ({"a.yaml": case(WANTS, parameters={"WANT": "x"})} | PROJECT, ["WANT"]),
    "a variant's": (
        {"a.yaml": case(variants=[{"parameters": {"WANT": "x"}, "steps": [WANTS]}])},
        ["WANT"],
    ),
    "the same value": ({"a.yaml": case(WANTS, parameters={"WANT": "OPEN"})}, []),
    "no file's": ({"a.yaml": case(WANTS)}, []),
    "a matrix": ({"a.yaml": case(WANTS, matrix={"WANT": ["OPEN", "LOCKED"]})}, []),
    "only a script's": ({"a.yaml": case(shell("echo $WANT"), parameters={"WANT": "x"})}, ["WANT"]),
    "a default in Python": (procedure("assert t.params.get('WANT', 'x') == 'OPEN'"), ["WANT"]),
    "optional in Python": (procedure("assert t.params.get('WANT', '') == 'OPEN'"), []),
    "a setup's default": (
        {
            "a.yaml": case(shell("true")),
            "package.py": "from scenario import setup\n@setup\ndef f(t): t.params.get('WANT', 1)",
        },
        ["WANT"],
    ),
}


@pytest.mark.parametrize(("files", "names"), OVERRIDES.values(), ids=OVERRIDES)
def test_a_result_names_the_values_that_were_overridden(tree, run, files, names):
    tree(files)
    result = run("--param=WANT=OPEN", *["--project=p"] * ("projects/p.yaml" in files)).result
    assert (result["outcome"], result["overridden"]) == ("passed", names)


def test_a_port_is_no_overridden_value(tree, run):
    tree({"a.yaml": case({"command": "open_serial", "script": "$AUX"}, parameters={"AUX": "none"})})
    assert run("--param=AUX=loop://").result["overridden"] == []
