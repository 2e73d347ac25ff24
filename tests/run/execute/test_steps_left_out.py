"""Markdown steps that a variant never entered, or under which it did nothing."""

import pytest

from tests.support.writing import case, markdown, procedure, shell

ONE = 'with t.step("One."):\n    busy = t.shell("echo busy").text\n'
TWO = ("One.", "Two.")
NOTE = '1 step not run: "Two."'


@pytest.mark.parametrize(
    ("rest", "outcome"),
    [
        ('    if busy: return\nwith t.step("Two."): t.shell("false")', "not_run"),
        ('for _ in busy[:0]:\n    with t.step("Two."): t.shell("false")', "not_run"),
        ('with t.step("Two."):\n    if not busy: t.shell("false")', "not_run"),
        ('with t.step("Two."):\n    for c in busy[:0]: assert c', "not_run"),
        ('with t.step("Two."):\n    if busy: pass', "not_run"),
        ('with t.step("Two."):\n    for c in busy: assert c', "passed"),
        ('with t.step("Two."): assert busy', "passed"),
        ('with t.step("Two."):\n    none = busy[:0]\n    for c in none: assert c', "not_run"),
        ('with t.step("Two."):\n    print(1)\n    if not busy: t.expect("", "", "")', "not_run"),
        ('with t.step("Two."): count = len(busy)', "passed"),
        ('with t.step("Two."):\n    if not busy: raise AssertionError', "passed"),
        ('with t.step("Two."):\n    if not busy: assert False', "not_run"),
        ('for n in (0, 1):\n    with t.step("Two."):\n        if n: assert busy', "passed"),
    ],
)
def test_a_step_passes_only_if_something_was_done_in_it(tree, run, rest, outcome):
    tree(procedure(ONE + rest, steps=TWO))
    answer = run()
    assert (answer.outcomes, answer.steps[-1]) == (
        ["error" if outcome == "not_run" else "passed"],
        outcome,
    )
    assert answer.result["reason"].partition(";")[0] == (NOTE if outcome == "not_run" else "")


@pytest.mark.parametrize(
    "files",
    [
        procedure(ONE + 'with t.step("Two."): pass', steps=TWO),
        {
            "pkg/package.md": markdown(*TWO),
            "pkg/one.yaml": case(
                shell(":", step="One."), {"step": "Two."}, id="pkg/one", title="One"
            ),
        },
    ],
    ids=["python", "case"],
)
def test_an_empty_step_is_never_recorded_as_passed(tree, run, files):
    tree(files)
    steps = run().result["steps"]
    assert "passed" not in [step["outcome"] for step in steps if step["step"] == "Two."]


def test_a_heading_with_steps_under_it_is_not_left_out(tree, run):
    steps = {"step": "One."}, shell(":"), {"step": "Two."}, shell(":", step=["Two.", "Inner."])
    tree({"pkg/package.md": markdown(*TWO, "   1. Inner.")})
    tree({"pkg/one.yaml": case(*steps, id="pkg/one", title="One")})
    answer = run()
    assert (answer.steps, answer.result["reason"]) == (["passed"] * 4, "")


def test_a_procedure_that_entered_none_of_its_steps_is_an_error(tree, run):
    body = 'if not t.shell("echo").text:\n    with t.step("One."): t.shell("true")'
    tree(procedure(body, steps=("One.",)))
    result = run().result
    assert (result["outcome"], "1 step not run" in result["reason"]) == ("error", True)


@pytest.mark.parametrize(
    "verb",
    [
        "run",
        "history pkg/one",
        *(f"report --format={form}" for form in ("text", "json", "junit", "html")),
        "coverage --format=json",
    ],
)
def test_the_error_says_so_wherever_it_is_shown(tree, cli, verb):
    rest = "".join(f'with t.step("{text}"): t.shell("false")\n' for text in ("Two.", "Three."))
    tree(procedure(f"{ONE}    if busy: return\n{rest}", steps=(*TWO, "Three.")))
    assert cli("run").exit_code == 2
    assert "2 steps not run: the first is " in cli(*verb.split()).output


@pytest.mark.parametrize(
    ("top", "body", "outcome"),
    [
        ("import yaml", "assert yaml.safe_load('a: 1') == {'a': 1}", "passed"),
        ("def verify(n): assert n == 1", "verify(1)", "passed"),
        ("def verify(n): assert n == 1", "verify(2)", "failed"),
        ("", "assert True", "error"),
        ("", "for n in (): assert n", "error"),
        ("assert variant", "print(1)", "error"),
    ],
)
def test_an_assert_in_a_step_judges_without_any_command(tree, run, top, body, outcome):
    tree(procedure(body, top))
    assert run().outcomes == [outcome]
