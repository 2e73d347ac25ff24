"""Stopping early, running the failures again, repeating, and labels."""

import json

import pytest

from tests.support.writing import case, expect, shell


def cases(**scripts):
    return {f"{name}.yaml": case(shell(script), id=name) for name, script in scripts.items()}


@pytest.mark.parametrize(
    ("option", "outcomes"),
    [
        ("-x", ["passed", "failed", "skipped", "skipped"]),
        ("--max-failures=2", ["passed", "failed", "error", "skipped"]),
        ("--max-failures=3", ["passed", "failed", "error", "passed"]),
    ],
)
def test_a_run_stops_early_and_records_the_rest(tree, run, cli, option, outcomes):
    root = tree(cases(a="true", b="false", c="no-such-tool", d="touch last"))
    answer = run(option)
    assert (answer.outcomes, answer.status) == (outcomes, 1)
    assert (root / "last").exists() == (outcomes[-1] == "passed")
    if outcomes[-1] == "skipped":
        assert "the run stopped after" in answer.results[-1]["reason"]
        assert "never run" in cli("coverage", "d").output


def test_failed_runs_only_those_cases_as_that_run_had_them(tree, run):
    step = shell("cat $FILE.$N", expect("text", "equals", "$WANT"))
    tree({"a.yaml": case(step, matrix={"N": [1, 2]}), "f.1": "ok", **cases(b="echo $OTHER")})
    tree({"projects/p.yaml": "parameters: {WANT: ok}"})
    first = run("--project=p", "--param=FILE=f", "--param=OTHER=x", "--target=CCC/apple")
    assert first.outcomes == ["passed", "failed", "passed"]
    run(verb="rejudge")
    tree({"f.2": "ok"})
    again = run("--failed").result
    assert (again["outcome"], again["combination"]) == ("passed", {"N": "2"})
    assert (again["target"], again["project"]) == ("CCC/apple", "p")
    nothing = run("--failed")
    assert (nothing.status, "no failure is left after run 3" in nothing.output) == (2, True)


def test_failed_takes_a_mended_test_whole_and_names_one_that_is_gone(tree, run):
    root = tree({"a.yaml": case({"command": "shel"}, matrix={"N": [1, 2]}), **cases(b="false")})
    run()
    tree({"a.yaml": case(shell("echo $N"), matrix={"N": [1, 2]})})
    (root / "b.yaml").unlink()
    answer = run("--failed")
    assert answer.outcomes == ["passed", "passed", "skipped"]
    assert "no longer in the suite" in answer.results[-1]["reason"]


def test_failed_asks_again_for_a_secret_and_goes_back_to_the_same_bench(tree, run):
    tree({"a.yaml": case(shell("test $PIN = 1234"), parameters={"PIN": {"env": "NO_SUCH"}})})
    tree({"scenario.toml": "[bench.failed_again]"})
    run("--param=PIN=4321", "--bench=failed_again")
    assert "give it again with --param" in run("--failed").output
    result = run("--failed", "--param=PIN=1234").result
    assert (result["outcome"], result["bench"]) == ("passed", "failed_again")


def test_failed_goes_back_to_the_bench_whose_setup_went_wrong(tree, run):
    tree({"package.yaml": "setup: [{command: shell, script: cat ready}]", **cases(a="true")})
    tree({"scenario.toml": "[bench.set_up_again]"})
    assert run("--bench=set_up_again").outcomes == ["error"]
    tree({"ready": ""})
    result = run("--failed").result
    assert (result["outcome"], result["bench"]) == ("passed", "set_up_again")


def test_a_repeated_case_that_passes_and_fails_is_flaky_and_not_covered(tree, run, cli):
    tree(cases(a="echo >> tries; test $(wc -l < tries) != 2"))
    answer = run("--repeat=3")
    assert (answer.outcomes, answer.status) == (["passed", "failed", "passed"], 1)
    assert [result["repetition"] for result in answer.results] == [1, 2, 3]
    assert "flaky" in cli("report").output
    assert "0% covered: 1 flaky" in cli("coverage").output
    assert [result["repetition"] for result in run(verb="rejudge").results] == [1, 2, 3]
    assert run("--failed").outcomes == ["passed"]


def test_a_label_is_in_every_report_and_holds_no_secret(tree, cli, monkeypatch):
    monkeypatch.setenv("PIN", "83615529")
    tree({"a.yaml": case(shell("true"), parameters={"PIN": {"env": "PIN"}})})
    done = cli("run", "--format=json", "--label=firmware=2.7-rc1", "--label=url=x?83615529")
    assert json.loads(done.stdout)["labels"] == {"firmware": "2.7-rc1", "url": "x?***"}
    cli("rejudge")
    for form in ("text", "junit", "html"):
        assert "2.7-rc1" in cli("report", f"--format={form}").output


def test_failed_remembers_each_failure_until_that_case_has_run_again(tree, run):
    tree(cases(a="test -e a_mended", b="test -e b_mended", c="true"))
    run()
    assert run("--failed", "-x").outcomes == ["failed", "skipped"]
    assert run("c").outcomes == ["passed"]
    tree({"a_mended": ""})
    assert run("--failed").outcomes == ["passed", "failed"]
    tree({"b_mended": ""})
    assert run("b").outcomes == ["passed"]
    assert "nothing to run again" in run("--failed").output


def test_failed_takes_the_values_of_the_run_in_which_a_case_failed(tree, run):
    step = shell("test $MODE = 0")
    tree({"b.yaml": case(step, parameters={"MODE": "0"}), **cases(a="test -e mended")})
    assert run("b", "--param=MODE=1").outcomes == ["failed"]
    assert run("-x").outcomes == ["failed", "skipped"]
    tree({"mended": ""})
    assert run("--failed").outcomes == ["passed"]
    again = run("--failed").result
    assert (again["outcome"], again["parameters"]["MODE"]) == ("failed", "1")


def test_failed_takes_one_project_at_a_time_and_tells_of_the_others(tree, run):
    tree({f"projects/{name}.yaml": f"parameters: {{FILE: {name}}}" for name in "pq"})
    tree(cases(a="test -e $FILE", b="test -e $FILE"))
    run("a", "--project=p")
    run("b", "--project=q")
    tree({"p": "", "q": ""})
    first, second = run("--failed"), run("--failed")
    assert "1 more failure of another project" in first.output
    ran = [(one.result["capability"], one.result["project"]) for one in (first, second)]
    assert ran == [("b", "q"), ("a", "p")]


def test_a_pass_under_one_project_settles_no_failure_under_another(tree, run):
    tree({f"projects/{name}.yaml": f"parameters: {{FILE: {name}}}" for name in "pq"})
    tree({**cases(a="test -e $FILE"), "q": ""})
    assert [run(*more).outcomes for more in ([], ["--project=p"], ["--project=q"])] == [
        ["error"],
        ["failed"],
        ["passed"],
    ]
    tree({"p": ""})
    again = run("--failed").result
    assert (again["project"], again["outcome"]) == ("p", "passed")
    assert "nothing to run again" in run("--failed").output


def test_failed_lets_go_of_a_combination_that_is_gone(tree, run):
    tree({"a.yaml": case(shell("test $N = 1"), matrix={"N": [1, 2]})})
    run()
    tree({"a.yaml": case(shell("test $N = 1"), matrix={"N": [1]})})
    assert "no longer in the suite" in run("--failed").result["reason"]
    assert "nothing to run again" in run("--failed").output


SET_ASIDE = {
    "a draft": case(shell("true"), id="a", status="draft"),
    "still to do": case({"todo": True}, id="a"),
}


@pytest.mark.parametrize("matrix", [{}, {"matrix": {"N": [2]}}])
@pytest.mark.parametrize("aside", SET_ASIDE.values(), ids=SET_ASIDE)
def test_a_case_that_the_runner_skipped_has_not_run_again(tree, run, aside, matrix):
    failing = case(shell("false"), id="a", **matrix)
    tree({"a.yaml": failing})
    run()
    tree({"a.yaml": aside})
    assert run("a").outcomes == ["skipped"]
    tree({"a.yaml": failing})
    assert run("--failed").outcomes == ["failed"]


@pytest.mark.parametrize("named", [[], ["a"]])
@pytest.mark.parametrize("aside", SET_ASIDE.values(), ids=SET_ASIDE)
def test_failed_says_once_that_a_case_cannot_run_again(tree, run, aside, named):
    tree({"a.yaml": case(shell("test $N = 1"), id="a", matrix={"N": [1, 2]}), **cases(b="true")})
    run()
    tree({"a.yaml": aside})
    result = run("--failed", *named).result
    assert (result["combination"], result["reason"][:17]) == ({"N": "2"}, "cannot run again:")
    assert "no failure is left" in run("--failed").output


def test_a_case_that_skips_itself_has_run_again(tree, run):
    tree({"a.yaml": case(shell("false"))})
    run()
    tree({"a.yaml": case(shell("false", kind="precondition"), shell("true"))})
    assert run().outcomes == ["skipped"]
    assert "no failure is left" in run("--failed").output
