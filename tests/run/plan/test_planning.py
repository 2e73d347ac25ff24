import json
import subprocess

import pytest

from tests.support.rig import SCENARIO
from tests.support.writing import case, expect, markdown, procedure, shell

TRUE = shell("true")
FOR_APPLE = [{"id": "apple", "protocol": "CCC", "device_type": "apple", "steps": [TRUE]}]


def test_no_variant_is_skipped_with_the_reason(tree, run):
    tree({"a.yaml": case(variants=FOR_APPLE)})
    both = run("--target", "ccc/Apple", "--target", "ICCE/google", "--target", "CCC/apple")
    assert (both.status, both.outcomes) == (0, ["passed", "skipped"])
    assert "no variant for ICCE/google" in both.results[1]["reason"]
    assert run("--target", "ICCE/google").status == 2  # none passed


def test_a_missing_parameter_is_an_error_before_any_step(tree, run):
    root = tree(
        {"a.yaml": case(shell("touch ran"), shell("echo $HOME")), "b.yml": case(TRUE, id="b")}
    )
    answer = run()
    assert (answer.status, answer.outcomes) == (2, ["error", "passed"])
    assert "$$HOME" in answer.results[0]["reason"]
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"command": "serial_write", "script": "$V"}, "encoding: text"),
        (shell("true", timeout_ms="$V"), "timeout_ms must be"),
        (shell("true", expect("exit_code", "not_equals", "$V")), "must be a number"),
        (shell("true", expect("text", "$V", "x")), "unknown matcher"),
        (
            {
                "command": "serial_write",
                "script": "00",
                "reply": "none",
                "assertions": [expect("text", "not_contains", "$V")],
            },
            "no reply to judge",
        ),
    ],
)
def test_a_value_that_does_not_fit_is_an_error_before_any_step(tree, run, step, words):
    root = tree({"a.yaml": case(shell("touch ran"), step, parameters={"SERIAL_PORT": "loop://"})})
    result = run("--param", "V=oops").result
    assert result["outcome"] == "error"
    assert words in result["reason"]
    assert "a.yaml:" in result["reason"]
    assert not (root / "ran").exists()


HASHED = """\
id: a
title: A
parameters: {WORD: one, UNUSED: x}
variants:
  - steps:
      - command: shell
        script: echo $WORD
        assertions: [{extractor: reply.text, matcher: not_equals, expected: none}]
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("echo $WORD", "echo $WORD two", True),
        ("WORD: one", "WORD: two", True),
        ("expected: none", "expected: other", True),
        ("not_equals", "not_contains", True),
        ("- command", "- timeout_ms: 9000\n        command", True),
        ("echo $WORD", "echo $WORD  # a comment", False),
        ("echo $WORD", "'echo ${WORD}'", False),
        ("- command", "- kind: action\n        command", False),
        ("title: A", "title: B", False),
        ("UNUSED: x", "UNUSED: y", False),
    ],
)
def test_the_hash_covers_what_runs_and_nothing_else(tree, run, old, new, changes):
    tree({"a.yaml": HASHED})
    before = run().result["procedure_hash"]
    tree({"a.yaml": HASHED.replace(old, new)})
    assert (run().result["procedure_hash"] != before) is changes


LAYERS = {
    "a.yaml": case(
        variants=[
            {"parameters": dict.fromkeys("DE", "variant"), "steps": [shell("echo $A $B $C $D $E")]}
        ],
        parameters=dict.fromkeys("ABCDE", "case"),
    ),
    "projects/p.yaml": "parameters: {B: project, C: project, D: project, E: project}",
    "scenario.toml": "[bench]\none.parameters = {C = 'bench', D = 1}\ntwo.parameters = {C = 7}",
}


def test_later_layers_win_and_another_bench_keeps_the_hash(tree, run):
    tree(LAYERS)
    one, two = (run("--project=p", f"--bench={b}", "--param=E=a=b").result for b in ("one", "two"))
    assert one["steps"][0]["reply"]["stdout"] == "case project bench variant a=b\n"
    assert two["steps"][0]["reply"]["stdout"] == "case project 7 variant a=b\n"
    assert one["procedure_hash"] == two["procedure_hash"]


def test_the_markdown_s_values_and_the_matrix_multiply_and_a_param_pins_one(tree, run):
    notes = "Parameters:\n\n- `door`: Which\n  - `left`\n  - `right`"
    step = shell("echo ${door}$N", step="Do it.")
    text = case(step, id="pkg/one", title="One", matrix={"N": [1, 2]})
    tree({"pkg/package.md": markdown("Do it.", notes=notes), "pkg/one.yaml": text})

    def scripts(*arguments):
        return [result["steps"][0]["script"] for result in run(*arguments).results]

    assert scripts() == ["echo left1", "echo left2", "echo right1", "echo right2"]
    assert scripts("--param", "door=left") == ["echo left1", "echo left2"]


SUITES = {
    "a.yaml": case(TRUE, id="a", suite=["smoke", "regression"]),
    "b.yaml": case(TRUE, id="b", suite="regression"),
    "c.yaml": case(TRUE, id="tc.c"),
    "d.yaml": case(TRUE, id="d", suite="smoke", status="draft"),
}


@pytest.mark.parametrize(
    ("arguments", "ran"),
    [
        ([], ["a", "b", "tc.c"]),
        (["--suite=Smoke", "--suite=regression"], ["a", "b"]),
        (["tc.c", "a.yaml"], ["a", "tc.c"]),
        (["b", "c", "--suite=regression"], ["b"]),
    ],
)
def test_the_active_capabilities_are_selected_once_each(tree, run, arguments, ran):
    tree(SUITES)
    assert [result["capability"] for result in run(*arguments).results] == ran


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--suite=smok"], "did you mean smoke?"),
        (["a", "--param=NOPE=1"], "uses a parameter NOPE"),
        (["a", "--param=SERIAL_PORT=x"], "uses a parameter SERIAL_PORT"),
        (["a", "--param=NOPE"], "NAME=VALUE"),
        (["e"], "needs --target"),
        (["e", "--target=CCD/apple"], "did you mean CCC?"),
        (["--project=bda"], "did you mean bad?"),
        (["--project=bad"], "bad.yaml:1: case-file: unknown key parameter"),
    ],
)
def test_a_wrong_call_runs_and_stores_nothing(tree, run, arguments, words):
    others = {"e.yaml": case(variants=FOR_APPLE), "projects/bad.yaml": "parameter: {}"}
    root = tree(SUITES | others)
    answer = run(*arguments)
    assert (answer.status, answer.results) == (2, [])
    assert words in answer.output
    assert not (root / ".scenario/results.db").exists()


GOOD = {"good.yaml": case(TRUE, id="good", suite="smoke")}
BROKEN = {
    "syntax": {"a.yaml": "id: a\nsuite: smoke\nvariants:\n- oem: *"},
    "a mistyped suite key": {"a.yaml": case(TRUE, suites=["smoke"])},
    "a mistyped status": {"a.yaml": case(TRUE, suite="smoke", status="activ")},
    "another variant": {"a.yaml": case(suite="smoke", variants=[{"steps": [TRUE]}, {"oem": "x"}])},
    "one id twice": {name: case(TRUE, suite="smoke") for name in ("a.yaml", "b.yaml")},
    "a tie": {
        "a.yaml": case(
            suite="smoke",
            variants=[{"protocol": "CCC", "steps": [TRUE]}, {"device_type": "a", "steps": [TRUE]}],
        )
    },
    "Python's syntax": procedure("t.shell('true'", notes="Suites: smoke"),
    "two implementations": procedure("t.shell('true')") | {"pkg/one.yaml": case(TRUE)},
    "markdown with no steps": procedure("t.shell('true')")
    | {"pkg/package.md": "# pkg: P\n\n## one: One\n\nIt works.\n"},
    "markdown that lost its test": procedure("t.shell('true')")
    | {"pkg/package.md": markdown("Do it.").replace("## one", "##one")},
    "markdown that is not UTF-8": procedure("t.shell('true')") | {"pkg/package.md": b"# \xff"},
    "a status in markdown": procedure("t.shell('true')", notes="Suites: smoke\n\nStatus: activ"),
}


@pytest.mark.parametrize("files", BROKEN.values(), ids=BROKEN)
def test_a_broken_test_is_an_error_and_the_others_run(tree, run, files):
    tree(GOOD | files)
    answer = run("--suite=smoke", "--target=CCC/a")
    outcomes = {result["capability"]: result["outcome"] for result in answer.results}
    assert (answer.status, outcomes.pop("good")) == (2, "passed")
    assert set(outcomes.values()) == {"error"}


def test_a_broken_case_in_no_suite_does_not_spoil_one(tree, run):
    tree(GOOD | {"a.yaml": case({"command": "shel"})})
    assert run("--suite=smoke").outcomes == ["passed"]


@pytest.mark.parametrize("language", ["case", "python"])
@pytest.mark.parametrize(("script", "outcome"), [("true", "error"), ("false", "failed")])
def test_a_drifted_implementation_runs_but_cannot_pass(tree, run, language, script, outcome):
    files = procedure(f"t.shell({script!r})")
    if language == "case":
        files = {"pkg/one.yaml": case(shell(script, step="Do it."), id="pkg/one", title="One")}
    tree(files | {"pkg/package.md": markdown("Do it.", "Check it.")})
    result = run().result
    assert (result["outcome"], result["steps"][0]["script"]) == (outcome, script)
    assert outcome == "failed" or '"Check it."' in result["reason"]


@pytest.mark.parametrize("language", ["case", "python", None])
def test_a_stub_and_a_pending_test_are_skipped(tree, run, cli, language):
    tree({"pkg/package.md": markdown("Do it."), "scenario.toml": ""})
    if language:
        assert cli("generate", "pkg/one", "--lang", language).exit_code == 0
    answer = run()
    assert (answer.status, answer.outcomes) == (2, ["skipped"])
    assert (answer.result["reason"], answer.steps) == ("not implemented", [])


def test_c_tests_are_left_to_te(tree, run):
    tree({"pkg/package.md": markdown("Do it."), "pkg/one.c": ""})
    assert "nothing to run" in run().output


def test_a_dry_run_shows_the_steps_and_the_hash_and_touches_nothing(tree, run, cli):
    root = tree({"a.yaml": case(shell("touch $FILE"), parameters={"FILE": "a b"})})
    dry = cli("run", "--dry-run")
    assert (dry.exit_code, [path.name for path in root.iterdir()]) == (0, ["a.yaml"])
    assert "touch 'a b'" in dry.output
    assert run("--dry-run").steps == ["not_run"]
    assert run().result["procedure_hash"] in dry.output


def test_a_dry_run_finds_a_missing_parameter(tree, cli):
    tree({"a.yaml": case(shell("touch $FILE"))})
    assert cli("run", "--dry-run").exit_code == 2


def test_a_suite_large_enough_to_be_read_in_several_processes_keeps_its_order(tree):
    names = [f"c{number:03}" for number in range(320)]
    tree({f"{name}.yaml": case(shell(f"echo {name}"), id=name) for name in names})
    tree(procedure("t.shell('true')"))
    output = subprocess.check_output([SCENARIO, "run", "--dry-run", "--format=json"])
    assert [result["capability"] for result in json.loads(output)["results"]] == [*names, "pkg/one"]


def test_a_draft_that_is_named_is_skipped_with_the_reason(tree, run):
    tree(SUITES)
    answer = run("a", "d")
    assert (answer.status, answer.outcomes) == (0, ["passed", "skipped"])
    assert "draft" in answer.results[1]["reason"]


@pytest.mark.parametrize(("rule", "outcome"), [("step-changed", "passed"), ("step-moved", "error")])
def test_only_the_drift_that_is_ignored_lets_a_variant_pass(tree, run, rule, outcome):
    tree(procedure("t.shell('true')") | {"pkg/package.md": markdown("Do it now.")})
    tree({"scenario.toml": f"ignore = ['{rule}']"})
    assert run().outcomes == [outcome]
