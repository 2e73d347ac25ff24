"""A run reports from the steps that it kept, and `report` from the store. Both must agree."""

import subprocess
from pathlib import Path

import pytest

from tests.support.rig import SCENARIO, scenario_after
from tests.support.writing import case, expect, procedure, shell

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


FALLING_BEHIND = """
from scenario.run import controller, recorder
controller._FOLLOW_SECONDS, recorder._MOST_UNDRAWN = 60, 2
"""


def test_results_that_there_was_no_time_to_draw_are_in_the_reports(cli, tree):
    tree({"a.yaml": case(shell("echo $N"), matrix={"N": list("abcde")})})
    subprocess.run([*scenario_after(FALLING_BEHIND), "run", "--junit=junit", "--html=html"])
    assert Path("junit").read_text("utf-8").count("<testcase") == 5
    for form in ("junit", "html"):
        assert Path(form).read_text("utf-8") == cli("report", f"--format={form}").stdout


@pytest.mark.parametrize(("line", "outcome"), [("return", "error"), ("assert 1 is 1", "passed")])
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_what_only_the_compiler_finds_stays_within_its_case(line, outcome, run, tree):
    tree({"scenario.toml": "", "a.yaml": case(shell("true")), **procedure("t.shell('true')", line)})
    assert run().outcomes == ["passed", outcome]


def test_no_old_report_outlives_a_killed_run(tree, cli):
    root = tree({"a.yaml": case(shell("true"), shell("$THEN $$PPID"))})
    command = [SCENARIO, "run", "--junit=j.xml", "--html=r.html", "--param"]
    assert subprocess.run([*command, "THEN=true"]).returncode == 0
    tree(
        {
            "a.yaml": case(
                shell("true"), shell("kill -9 $$(cut -d' ' -f4 /proc/$$PPID/stat) $$PPID; : $THEN")
            )
        }
    )
    tree({"b.yaml": case(shell("true"), id="b")})
    assert subprocess.run([*command, "THEN=1"]).returncode == -9
    assert [(root / name).read_text() for name in ("j.xml", "r.html")] == ["", ""]
    for form in ("text", "junit"):
        text = cli("report", "--format", form).output
        assert "the last to finish was step 1" in text
        assert "with 1 case not begun" in text


@pytest.mark.parametrize("call", ["report -o", "coverage -o", "run --html", "rejudge --junit"])
def test_no_report_overwrites_the_store(tree, cli, call):
    tree({"a.yaml": case(shell("true"))})
    cli("run")
    done = cli(*call.split(), ".scenario/../.scenario/results.db")
    assert (done.exit_code, "is the store" in done.output) == (2, True)
    assert "run 1: 1 passed" in cli("report").output


def test_a_bad_path_is_found_before_the_run(tree, cli):
    root = tree({"a.yaml": case(shell("touch ran"))})
    done = cli("run", "--junit=a.yaml/x.xml")
    assert (done.exit_code, (root / "ran").exists()) == (2, False)
    assert "a.yaml/x.xml: Not a directory" in done.output


def test_a_procedure_s_change_of_directory_ends_with_it(tree, cli):
    root = tree(procedure("os.chdir('pkg'); t.shell('true')", top="import os"))
    cli("run", "--junit=out.xml")
    assert (Path.cwd(), "testcase" in (root / "out.xml").read_text()) == (root, True)


def test_a_rejudge_s_junit_says_that_no_bench_was_touched(tree, cli):
    root = tree({"a.yaml": case(shell("true"))})
    cli("run")
    cli("rejudge", "--junit=j.xml")
    text = (root / "j.xml").read_text()
    assert (text.count("judged again from run 1"), "bench: local" in text) == (2, False)


@pytest.mark.parametrize(("spoilt", "other"), [("junit", "html"), ("html", "junit")])
def test_a_report_that_cannot_be_written_does_not_cost_the_other(spoilt, other, cli, tree):
    tree({"a.yaml": case(shell(f"rm {spoilt} && mkdir {spoilt}"))})
    done = cli("run", "--junit=junit", "--html=html")
    assert (done.exit_code, "cannot write" in done.output, "1 passed" in done.output) == (2, 1, 1)
    assert Path(other).read_text("utf-8") == cli("report", f"--format={other}").stdout


@pytest.mark.parametrize(("spoilt", "other"), [("junit", "html"), ("html", "junit")])
def test_a_wrong_path_leaves_no_old_report_at_the_other(spoilt, other, cli, tree):
    tree({"a.yaml": case(shell("true")), "old": "all passed"})
    done = cli("run", f"--{spoilt}=a.yaml/report", f"--{other}=old")
    assert (done.exit_code, "cannot write" in done.output, Path("old").read_text()) == (2, True, "")


def test_two_reports_cannot_share_a_file(cli, tree):
    root = tree({"a.yaml": case(shell("touch ran"))})
    done = cli("run", "--junit=report", f"--html={root}/report")
    assert (done.exit_code, "two reports" in done.output, Path("ran").exists()) == (2, True, False)
    assert cli("run", "--junit=/dev/null", "--html=/dev/null").exit_code == 0
