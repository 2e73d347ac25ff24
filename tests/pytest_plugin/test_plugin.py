import json
import os
import re
import shutil
import sys
from typing import NamedTuple

import pytest

from tests.support.writing import case, shell

CASE = """\
id: tc.greet
title: Greets
parameters: {WORD: hello}
variants:
  - id: ccc
    protocol: CCC
    device_type: apple
    steps:
      - command: shell
        script: echo $WORD | tee -a said
        assertions: [{extractor: reply.text, matcher: equals, expected: hello}]
  - {id: cot, extends: ccc, protocol: COT}
"""
PACKAGE = "# keys: Keys\n\n## test_wave: Waves\n\nIt waves.\n\nSteps:\n\n1. Wave.\n"
PROCEDURE = """\
from scenario import variant

@variant()
def test_anywhere(t):
    with t.step("Wave."):
        t.shell("true")
"""
GREET = ["suites/greet.yaml::check", "suites/greet.yaml::CCC/apple", "suites/greet.yaml::COT/apple"]


class Session(NamedTuple):
    status: int
    items: dict[str, str]  # each one's outcome
    output: str


@pytest.fixture
def session(pytester, tree):
    """Run pytest beside a suite, in a process of its own."""
    tree({"pytest.ini": "", "suites/greet.yaml": CASE})

    def run(*arguments):
        others = ("-p", "no:xdist", "-p", "no:asyncio", "-p", "no:pytest-lsp")
        done = pytester.runpytest_subprocess("-v", *others, *arguments)
        output = "\n".join(done.outlines + done.errlines)
        items = re.findall(r"(?m)^(\S+::.*?) (PASSED|FAILED|SKIPPED|ERROR)\b", output)
        return Session(done.ret, {name: outcome.lower() for name, outcome in items}, output)

    return run


@pytest.fixture
def cli(pytester):
    """Apart as well: pytester forgets what a test imports, and PyYAML cannot be imported twice."""
    return lambda *arguments: str(pytester.run(sys.executable, "-m", "scenario", *arguments).stdout)


def outcomes(items):
    return {name.rpartition(".")[2]: outcome for name, outcome in items.items()}


def last_run(cli):
    return json.loads(cli("report", "-t", "suites", "--format", "json"))


def test_without_the_flag_it_collects_and_imports_nothing(pytester):
    pytester.makefile(".yaml", greet=CASE)
    pytester.makepyfile("""
        import sys
        def test_light():
            ours = {name for name in sys.modules if name.partition(".")[0] == "scenario"}
            assert ours == {"scenario", "scenario.pytest_plugin"}
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_conftest_keeps_its_own_scenario_option(session, tree):
    tree(
        {
            "conftest.py": "def pytest_addoption(parser): parser.addoption('--scenario')",
            "test_own.py": "def test_own(pytestconfig): assert pytestconfig.option.scenario == 'x'",
        }
    )
    status, items, _ = session("--scenario=x")
    assert (status, list(items)) == (0, ["test_own.py::test_own"])


def test_a_check_and_an_item_for_each_target_make_one_stored_run(session, cli):
    status, items, _ = session("--scenario", "suites/")
    assert (status, list(items)) == (0, GREET)
    run = last_run(cli)
    assert (run["run"], run["outcome"], run["counts"]["passed"]) == (1, "passed", 2)
    cli("run", "-t", "suites", "--target", "CCC/apple")
    assert last_run(cli)["results"][0]["procedure_hash"] == run["results"][0]["procedure_hash"]


def test_a_failure_shows_expected_and_actual(session):
    status, items, output = session("--scenario", "suites", "--scenario-param", "WORD=bye")
    assert (status, items[GREET[1]]) == (1, "failed")
    assert "expected hello, actual bye" in output


def test_no_variant_and_pending_are_skipped(session, tree):
    tree({"suites/keys/package.md": PACKAGE})
    _, items, _ = session("--scenario", "suites", "--scenario-target", "ICCE/apple")
    assert outcomes(items) == {
        "yaml::check": "passed",
        "yaml::ICCE/apple": "skipped",
        "md::test_wave::check": "skipped",
    }


def test_drift_fails_and_a_procedure_is_no_pytest_module(session, tree):
    tree({"suites/keys/package.md": PACKAGE + "2. Bow.\n", "suites/keys/test_wave.py": PROCEDURE})
    _, items, output = session("--scenario", "suites/keys")
    assert outcomes(items) == {"py::check": "failed", "py::any target": "failed"}
    assert "step-missing" in output


def test_markdown_too_broken_to_give_a_test_fails(session, tree):
    tree({"suites/build-out/package.md": b"\xff"})
    status, items, _ = session("--scenario", "suites")
    assert (status, outcomes(items)["md::check"]) == (1, "failed")


def test_a_c_suite_has_only_checks_and_no_store(session, tree):
    root = tree({"c/keys/package.md": PACKAGE, "c/keys/test_wave.c": 'main(){TEST_STEP("Wave.");}'})
    status, items, _ = session("--scenario", "c")
    assert (status, outcomes(items)) == (0, {"c::check": "passed"})
    assert not list(root.rglob("results.db"))


@pytest.mark.parametrize(
    ("arguments", "chosen"),
    [
        (["suites", "-k", "COT"], GREET[2:]),
        (["suites", "-m", "scenario_check"], GREET[:1]),
        ([GREET[1]], GREET[1:2]),
        (["suites/greet.yaml", GREET[1]], GREET),
        (["suites", "--collect-only"], []),
    ],
)
def test_only_what_is_chosen_reaches_the_bench(session, tree, arguments, chosen):
    said = tree({"suites/said": ""}) / "suites/said"
    status, items, _ = session("--scenario", *arguments)
    assert (status, list(items)) == (0, chosen)
    assert said.read_text().count("hello") == len(set(chosen) - {GREET[0]})


@pytest.mark.parametrize("path", ["suites", "suites/deep", "suites/deep/more.yaml"])
def test_the_root_is_where_the_projects_are(session, tree, cli, path):
    more = CASE.replace("greet", "more")
    tree({"suites/projects/a.yaml": "targets: [CCC/apple]", "suites/deep/more.yaml": more})
    assert session("--scenario", path, "--scenario-project=a").status == 0
    assert last_run(cli)["project"] == "a"


def test_last_failed(session, tree):
    tree({"suites/greet.yaml": CASE.replace("COT}", "COT, parameters: {WORD: bye}}")})
    session("--scenario", "suites")
    assert list(session("--scenario", "suites", "--lf").items) == GREET[2:]


@pytest.mark.parametrize("paths", [["suites", "tests"], ["."], []])
def test_ordinary_tests_run_as_well(session, tree, paths):
    tree({"tests/test_plain.py": "def test_plain(): pass"})
    assert set(session("--scenario", *paths).items) == {*GREET, "tests/test_plain.py::test_plain"}


def test_stopping_early_leaves_an_interrupted_run(session, cli):
    session("--scenario", "suites", "-x", "--scenario-param=WORD=bye")
    run = last_run(cli)
    assert [result["outcome"] for result in run["results"]] == ["failed", "error"]
    assert run["interrupted"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["suites", "--scenario-project=nope"], "no projects/nope.yaml"),
        (["suites", "--scenario-param=WORD"], "NAME=VALUE"),
        (["suites/greet.yaml::nope"], "not found"),
        (["empty"], "no test is described"),
        (["suites", "absent"], "not found"),
    ],
)
def test_a_wrong_call_is_a_usage_error(session, tree, arguments, message):
    tree({"empty/notes.txt": ""})
    status, _, output = session("--scenario", *arguments)
    assert status == pytest.ExitCode.USAGE_ERROR
    assert message in output


def test_a_store_that_cannot_be_used_stops_the_session(session, tree):
    root = tree({"notes.txt": "no database" * 100})
    status, _, output = session("--scenario", "suites", "--scenario-db=notes.txt")
    assert status == pytest.ExitCode.INTERRUPTED
    assert "not a database" in output
    assert not (root / "suites/said").exists()


def test_the_example_suite_passes_on_xdist_workers(pytester, pytestconfig, cli):
    ignore = shutil.ignore_patterns(".scenario")
    shutil.copytree(pytestconfig.rootpath / "suites", pytester.path / "suites", ignore=ignore)
    pytester.makeini("[pytest]\nscenario_project = van")
    result = pytester.runpytest_subprocess("--scenario", "suites/", "-n", "2")
    assert result.ret == 0
    runs = json.loads(cli("history", "-t", "suites", "-n99", "--format", "json"))["runs"]
    assert {(run["outcome"], run["project"]) for run in runs} == {("passed", "van")}


def test_a_general_variant_is_collected_beside_its_exception(session, tree):
    more = "  - {id: rest, protocol: CCC, steps: [{command: shell, script: 'false'}]}\n"
    tree({"suites/greet.yaml": CASE + more})
    assert session("--scenario", "suites").items["suites/greet.yaml::CCC/*"] == "failed"


def test_sigterm_runs_the_cleanup(session, tree):
    steps = "[{command: shell, script: 'kill $$PPID; sleep 60'}, %s]"
    steps %= "{kind: cleanup, command: shell, script: touch cleaned}"
    root = tree({"suites/greet.yaml": f"id: a\ntitle: A\nvariants: [{{steps: {steps}}}]"})
    assert session("--scenario", "suites").status == pytest.ExitCode.INTERRUPTED
    assert (root / "suites/cleaned").exists()


def test_a_pass_that_left_a_step_out_warns(session, tree):
    code = PROCEDURE + '    if t.target.oem == "acme":\n        with t.step("Bow."): t.shell(":")\n'
    tree({"suites/keys/package.md": PACKAGE + "2. Bow.\n", "suites/keys/test_wave.py": code})
    assert '1 step not run: "Bow."' in session("--scenario", "suites/keys").output


FIXTURES = """
import pytest

@pytest.fixture(scope="%s", autouse=True)
def %s(request):
    print("up", request.fixturename, file=open(request.config.rootpath / "suites/said", "a"))
    yield
    print("down", request.fixturename, file=open(request.config.rootpath / "suites/said", "a"))
"""


@pytest.mark.parametrize("paths", [["suites"], ["suites/greet.yaml"], []])
def test_autouse_fixtures_of_every_scope_surround_the_cases(session, tree, paths):
    outer = FIXTURES % ("session", "power") + FIXTURES % ("module", "flash")
    root = tree({"conftest.py": outer, "suites/conftest.py": FIXTURES % ("function", "reset")})
    tree({"pyproject.toml": "tool.scenario.root = 'suites'"})
    tree({"other/conftest.py": FIXTURES % ("function", "stranger")})
    assert session("--scenario", *paths).status == 0
    each = ["up reset", "hello", "down reset"]
    said = (root / "suites/said").read_text().splitlines()
    assert said == ["up power", "up flash", *each, *each, "down flash", "down power"]


def test_a_fixture_that_fails_after_a_case_keeps_the_stored_run_from_passing(session, tree, cli):
    tree({"conftest.py": FIXTURES % ("function", "log") + "    assert False, 'a panic'"})
    assert session("--scenario", "suites").status == 1
    run = json.loads(cli("report", "-t", "suites", "--format=json"))
    assert (run["outcome"], "a panic" in run["faults"][0]) == ("error", True)


def test_checks_alone_set_up_no_fixture(session, tree):
    root = tree({"conftest.py": FIXTURES % ("session", "power")})
    assert session("--scenario", "suites", "-m", "scenario_check").status == 0
    assert not (root / "suites/said").exists()


def test_a_fixture_in_a_folder_that_pytest_shuns_reaches_a_procedure(session, tree):
    conftest = """
import colorsys, pytest
@pytest.fixture(autouse=True, params=["1", "2"])
def patched(monkeypatch, request):
    monkeypatch.setattr(colorsys, "ONE_THIRD", request.param)
    monkeypatch.setenv("ROUND", request.param)
"""
    code = PROCEDURE.replace('t.shell("true")', "import colorsys")
    code += '        assert t.shell("printf $$ROUND").text == colorsys.ONE_THIRD\n'
    package = PACKAGE.replace("keys:", "dist:")
    tree({"suites/dist/package.md": package, "suites/dist/test_wave.py": code})
    tree({"suites/dist/conftest.py": conftest})
    status, items, _ = session("--scenario", "suites", "-kwave", "--scenario-target=CCC/a")
    names = ["py::check", "py::CCC/a[1]", "py::CCC/a[2]"]
    assert (status, outcomes(items)) == (0, dict.fromkeys(names, "passed"))


def test_what_a_marker_or_a_fixture_kept_from_running_is_stored(session, tree, cli):
    conftest = """
import pytest
def pytest_collection_modifyitems(items):
    items[1].add_marker(pytest.mark.skipif("1 + 1 == 2", reason="no phone"))
@pytest.fixture(autouse=True)
def power():
    raise OSError("no relay")
"""
    tree({"conftest.py": conftest})
    status, items, _ = session("--scenario", "suites")
    assert (status, list(items.values())) == (1, ["passed", "skipped", "error"])
    run = last_run(cli)
    skipped, erred = run["results"]
    assert (skipped["outcome"], erred["outcome"], run["interrupted"]) == ("skipped", "error", False)
    assert "no phone" in skipped["reason"]
    assert "no relay" in erred["reason"]


def test_one_connection_serves_every_case(session, tree):
    agent = f"echo agent >> said; exec {sys.executable} -m scenario agent"
    name = f"plugin-{os.getpid()}"
    root = tree({"suites/scenario.toml": f"[bench.{name}]\ncommand = ['sh', '-c', '{agent}']"})
    assert session("--scenario", "suites", f"--scenario-bench={name}").status == 0
    assert (root / "suites/said").read_text().split() == ["agent", "hello", "hello"]


@pytest.mark.parametrize("capture", ["fd", "no"])
def test_what_a_procedure_and_its_children_print_is_masked(session, tree, monkeypatch, capture):
    monkeypatch.setenv("THE_PIN", "hunter-42")
    body = "import os; print('mine', t.params['PIN']); os.system('echo child $THE_PIN'); 1 / 0"
    tree({"suites/keys/package.md": PACKAGE})
    tree({"suites/keys/test_wave.py": PROCEDURE.replace('t.shell("true")', body)})
    tree({"suites/projects/p.yaml": "parameters: {PIN: {env: THE_PIN}}"})
    output = session("--scenario", "suites/keys", "--scenario-project=p", "--capture", capture)[2]
    assert "mine ***\nchild ***\n" in output
    assert "hunter" not in output


def test_an_old_pytest_is_left_alone_or_told_what_is_needed(session, tree):
    old = "import pytest\ndel pytest.Parser, pytest.Config, pytest.StashKey\n"
    tree({"old.py": old + "pytest.__version__ = '6.2.5'", "test_own.py": "def test_own(): pass"})
    assert session("-p", "old").status == 0
    status, _, output = session("-p", "old", "--scenario")
    assert (status, "needs pytest 8 or later" in output) == (pytest.ExitCode.USAGE_ERROR, True)


@pytest.mark.parametrize(("last", "status"), [("true", 0), ("false", 1)])
def test_a_package_is_set_up_once_a_target_within_the_session_s_fixtures(
    session, tree, last, status
):
    steps = "[{command: shell, script: 'echo %s >> said; %s'}]"
    package = f"setup: {steps % ('boot', 'true')}\nteardown: {steps % ('halt', last)}"
    root = tree({"suites/package.yaml": package, "conftest.py": FIXTURES % ("session", "power")})
    tree({"suites/more.yaml": CASE.replace("tc.greet", "tc.more")})
    answer = session("--scenario", "suites")
    said = (root / "suites/said").read_text().splitlines()
    assert said == ["up power", *["boot", "hello", "hello", "halt"] * 2, "down power"]
    assert (answer.status, "(teardown)" in answer.output) == (status, bool(status))


def test_sigterm_runs_the_teardown(session, tree):
    tree({"suites/package.yaml": "teardown: [{command: shell, script: touch halted}]"})
    root = tree(
        {"suites/greet.yaml": CASE.replace("echo $WORD", "kill $$PPID; sleep 60; echo $WORD")}
    )
    assert session("--scenario", "suites").status == pytest.ExitCode.INTERRUPTED
    assert (root / "suites/halted").exists()


def test_what_a_setup_s_thread_prints_between_cases_is_masked(session, tree, monkeypatch):
    monkeypatch.setenv("THE_TOKEN", "hunter-42")
    package = """
import colorsys
from scenario import setup
@setup
def up(t):
    colorsys.say = lambda token=t.params["TOKEN"]: print("the token is", token)
"""
    conftest = "import colorsys\ndef pytest_sessionfinish():\n    colorsys.say()"
    project = "parameters: {TOKEN: {env: THE_TOKEN}}"
    tree({"suites/package.py": package, "suites/projects/p.yaml": project, "conftest.py": conftest})
    assert "the token is ***" in session("--scenario", "suites", "--scenario-project=p").output


TIME_LIMIT = """
import signal, pytest

@pytest.fixture(autouse=True)
def time_limit():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("too slow"))
"""


@pytest.mark.parametrize("name", ["slow.yaml", "keys/test_wave.py"])
def test_the_cleanup_and_the_teardown_run_after_pytest_s_time_limit(session, tree, name):
    slow, cleanup = "kill -ALRM $$PPID; sleep 600", "echo cleanup >> log"
    in_python = f"try: t.shell({slow!r})\n        finally:\n"
    in_python += f"            with t.cleanup(): t.shell({cleanup!r})"
    files = {
        "slow.yaml": case(shell(slow), shell(cleanup, kind="cleanup")),
        "keys/test_wave.py": PROCEDURE.replace('t.shell("true")', in_python),
        "keys/package.md": PACKAGE,
        "package.yaml": json.dumps({"teardown": [shell("echo teardown >> log")]}),
        "conftest.py": TIME_LIMIT,
        "scenario.toml": "",
    }
    root = tree({f"suites/{path}": text for path, text in files.items()})
    done = session("--scenario", f"suites/{name}")
    assert (done.status, "too slow" in done.output) == (1, True)
    assert (root / "suites/log").read_text().split() == ["cleanup", "teardown"]


LOCKED_FOR_THE_FIRST = """
import signal, pytest
from scenario.bench.local import LocalDriver

@pytest.fixture(autouse=True)
def locked(request):
    with LocalDriver() as other:
        if "a.yaml" in request.node.nodeid:
            other.lock(%r, "another run")
            signal.signal(signal.SIGALRM, lambda *_: pytest.fail("too slow"))
            signal.alarm(1)
        yield
"""


def test_a_case_that_never_got_its_bench_is_not_run_for_the_next_item(session, tree, cli):
    bench = f"test{os.getpid()}"
    files = {
        "a.yaml": case(shell("touch ran"), id="a"),
        "b.yaml": case(shell("false"), id="b"),
        "conftest.py": LOCKED_FOR_THE_FIRST % bench,
        "scenario.toml": f"[bench.{bench}]",
    }
    root = tree({f"suites/{path}": text for path, text in files.items()})
    chosen = ("suites/a.yaml", "suites/b.yaml", "-m", "scenario_run")
    done = session("--scenario", f"--scenario-bench={bench}", *chosen)
    assert (list(done.items.values()), [*root.rglob("ran")]) == (["failed", "failed"], [])
    stored = [(one["outcome"], one["reason"]) for one in last_run(cli)["results"]]
    assert (stored[0], stored[1][0]) == (("error", "not begun: too slow"), "failed")


RERUNS = """
from _pytest.runner import runtestprotocol

def pytest_runtest_protocol(item, nextitem):
    if any(report.failed for report in runtestprotocol(item, nextitem=nextitem, log=False)):
        runtestprotocol(item, nextitem=nextitem)
    return True
"""


def test_a_rerun_is_a_run_of_its_own_and_interrupts_no_other(session, tree, cli):
    flaky = case(shell("test -e tried || ! touch tried"), id="a")
    tree({"conftest.py": RERUNS, "more/a.yaml": flaky, "more/b.yaml": case(shell("true"), id="b")})
    session("--scenario", "more")
    runs = [json.loads(cli("report", n, "-t", "more", "--format=json")) for n in "12"]
    assert [[result["outcome"] for result in run["results"]] for run in runs] == [
        ["failed", "passed"],
        ["passed"],
    ]
    assert [(run["interrupted"], bool(run["finished"])) for run in runs] == [(False, True)] * 2


@pytest.mark.parametrize("fault", ["assert volts < 5", 't.expect("reply.text", "equals", "5")'])
def test_pdb_stops_in_the_procedure(pytester, tree, fault):
    body = f'volts = int(t.shell("echo 12").text) * 100\n        {fault}'
    source = PROCEDURE.replace('t.shell("true")', body)
    tree({"pytest.ini": "", "keys/package.md": PACKAGE, "keys/test_wave.py": source})
    command = [sys.executable, "-m", "pytest", "-p", "no:asyncio", "--scenario", "--pdb", "keys"]
    assert "1234" in str(pytester.run(*command, stdin=b"p volts + 34\nq\n").stdout)


def test_a_secret_is_masked_in_a_warning(session, tree, monkeypatch):
    monkeypatch.setenv("RIG_TOKEN", "hunter2-hunter3")
    warns = 't.shell("true"); __import__("warnings").warn("old key " + t.params["TOKEN"])'
    files = {
        "keys/test_wave.py": PROCEDURE.replace('t.shell("true")', warns),
        "keys/package.md": PACKAGE,
        "projects/p.yaml": "parameters: {TOKEN: {env: RIG_TOKEN}}",
    }
    tree({f"suites/{path}": text for path, text in files.items()})
    done = session("--scenario", "--scenario-project=p", "suites/keys")
    assert (done.status, "old key ***" in done.output, "hunter" in done.output) == (0, True, False)


INTERRUPTS = """
import pytest
@pytest.fixture(autouse=True)
def interrupts():
    yield
    raise KeyboardInterrupt
"""
STOPS_OF_A_PASS = {
    "in its cleanup": {
        "suites/greet.yaml": case(shell("true"), shell("kill $$PPID", kind="cleanup"))
    },
    "in a fixture": {"suites/greet.yaml": case(shell("true")), "conftest.py": INTERRUPTS},
}


@pytest.mark.parametrize("files", STOPS_OF_A_PASS.values(), ids=STOPS_OF_A_PASS)
def test_a_stop_at_the_last_case_leaves_an_interrupted_run(session, tree, cli, files):
    tree(files)
    assert session("--scenario", "suites").status == pytest.ExitCode.INTERRUPTED
    run = last_run(cli)
    assert (run["results"][0]["outcome"], run["interrupted"]) == ("passed", True)


def test_a_bench_that_stood_back_gets_the_case_that_the_next_one_drops(session, tree, bench_name):
    first, second = bench_name("unplugged"), bench_name("lost")
    settings = f"[bench.{first}]\nparameters.SERIAL_PORT = 'no_port'\n"
    settings += f"[bench.{second}]\ncommand = ['false']"
    opens, greets = case({"command": "open_serial"}, id="a"), case(shell("true"))
    tree({"suites/scenario.toml": settings, "suites/a.yaml": opens, "suites/greet.yaml": greets})
    items = session("--scenario", "suites", "-m", "scenario_run", "--scenario-bench=all").items
    assert list(items.values()) == ["failed", "passed"]
