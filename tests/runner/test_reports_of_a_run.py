"""A run reports from the steps that it kept, and `report` from the store. Both must agree."""

from pathlib import Path

import pytest

from tests.runner.writing import case, expect, procedure, shell

BODY = """
t.shell("printf '%2000s' long")
t.expect("reply.length", "equals", 2000)
t.shell("printf '\\\\377'; exit 3").exit_code
t.shell("exit 4")
"""


@pytest.mark.parametrize("verb", ["run", "rejudge"])
def test_they_equal_the_stored_record(verb, cli, tree):
    steps = shell("echo $N", expect("text", "one_of", ["1", "2"])), shell("true")
    tree({"scenario.toml": "", "a.yaml": case(*steps, matrix={"N": ["1", "3"]}), **procedure(BODY)})
    cli("run")
    printed = cli(verb, "--format=json", "--junit=junit", "--html=html").stdout
    assert printed == cli("report", "--format=json").stdout
    for form in ("junit", "html"):
        assert Path(form).read_text("utf-8") == cli("report", f"--format={form}").stdout


@pytest.mark.parametrize(("line", "outcome"), [("return", "error"), ("assert (1, 2)", "passed")])
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_what_only_the_compiler_finds_stays_within_its_case(line, outcome, run, tree):
    tree({"scenario.toml": "", "a.yaml": case(shell("true")), **procedure("t.shell('true')", line)})
    assert run().outcomes == ["passed", outcome]
