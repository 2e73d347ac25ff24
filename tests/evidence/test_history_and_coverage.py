"""The verbs over a store that real runs have filled."""

import json
import re

import pytest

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
        script: echo $WORD
        assertions: [{extractor: reply.text, matcher: equals, expected: hello}]
"""
PACKAGE = "# keys: Keys\n\n## wave: Waves\n\nIt waves.\n\nSteps:\n\n1. Wave.\n"
PROCEDURE = """\
from scenario import variant

@variant()
def anywhere(t):
    with t.step("Wave."):
        t.shell("true")
"""
APPLE = ("--target", "CCC/apple")


@pytest.fixture(autouse=True)
def suite(tree):
    return tree({"scenario.toml": "", "greet.yaml": CASE})


@pytest.fixture
def states(cli):
    def ask(*arguments):
        rows = json.loads(cli("coverage", "--format", "json", *arguments).stdout)["capabilities"]
        return {
            (row["capability"], target): cell["state"]
            for row in rows
            for target, cell in row["targets"].items()
        }

    return ask


@pytest.fixture
def state(states):
    return lambda *arguments: states(*arguments)["tc.greet", "CCC/apple"]


def test_history_lists_the_last_runs_oldest_first(cli):
    for word in ("hello", "bye", "hello"):
        cli("run", *APPLE, "--param", f"WORD={word}")
    lines = cli("history", "-n", 2).output.splitlines()
    assert [line.split()[:3] for line in lines] == [["failed", "run", "2"], ["passed", "run", "3"]]
    runs = json.loads(cli("history", "--format", "json").output)["runs"]
    assert [(run["run"], run["counts"]["failed"]) for run in runs] == [(1, 0), (2, 1), (3, 0)]


def test_history_shows_a_difference_only_where_the_hash_changed(cli, tree):
    for text in (CASE, CASE + "# a comment\n", CASE.replace("echo", "printf")):
        tree({"greet.yaml": text})
        cli("run", *APPLE)
    output = cli("history", "tc.greet").output
    assert re.findall(r"changed since run (\d)", output) == ["2"]
    assert re.search(r"(?m)^ +- .*echo.*\n +\+ .*printf", output)
    (last,) = json.loads(cli("history", "greet", "-n", 1, "--format", "json").output)["results"]
    assert (last["run"], last["changed_since"]) == (3, 2)


def test_history_compares_a_project_with_itself(cli, tree):
    tree({f"projects/{name}.yaml": f"parameters: {{WORD: {name}}}" for name in "ab"})
    for name in "abab":
        cli("run", *APPLE, "--project", name)
    assert re.findall(r"changed since run (\d)", cli("history", "greet").output) == ["1"]


@pytest.mark.parametrize("name", ["tc.greet", "greet"])
def test_history_includes_a_run_in_which_the_id_could_not_be_read(cli, tree, name):
    for text in (CASE, CASE + "]"):
        tree({"greet.yaml": text})
        cli("run", *APPLE)
    assert re.findall(r"(\w+) +run \d", cli("history", name).output) == ["passed", "error"]


def test_history_takes_a_path_and_outlives_the_file(cli, suite):
    cli("run", *APPLE)
    by_path = cli("history", "./greet.yaml").output
    (suite / "greet.yaml").unlink()
    assert "passed   run 1" in by_path
    assert cli("history", "greet").output == cli("history", "tc.greet").output == by_path


@pytest.mark.parametrize(
    ("name", "message"),
    [("tc.gret", "did you mean tc.greet"), ("keys/wave", "not been run"), (".", "holds 2 tests")],
)
def test_history_of_what_has_none(cli, tree, name, message):
    cli("run", *APPLE)
    tree({"keys/package.md": PACKAGE})
    answer = cli("history", name)
    assert answer.exit_code == 2
    assert message in answer.stderr


def test_coverage_follows_the_last_attempt(cli, tree, state, suite):
    assert state() == "never_run"
    assert not (suite / ".scenario/results.db").exists()
    cli("run", *APPLE)
    assert state() == "passed"
    cli("run", *APPLE, "--param", "WORD=bye")  # which is no attempt
    assert state() == "passed"
    tree({"greet.yaml": CASE.replace("WORD: hello", "WORD: bye")})
    cli("run", *APPLE)
    assert state() == "failed"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("echo", "printf", "stale"),
        ("expected: hello", "expected: hi", "stale"),
        ("WORD: hello", "WORD: hi", "stale"),
        ("title: Greets", "title: Says hello  # reworded", "passed"),
        ("equals", "eqals", "error"),
        ("command: shell", "todo: true\n        command: shell", "not_implemented"),
        ("apple", "google", "no_variant"),
    ],
)
def test_coverage_after_an_edit(cli, tree, state, old, new, expected):
    cli("run", *APPLE)
    tree({"greet.yaml": CASE.replace(old, new)})
    assert state(*APPLE) == expected


def test_a_rejudge_covers_nothing(cli, tree, state):
    tree({"greet.yaml": CASE.replace("expected: hello", "expected: hullo")})
    cli("run", *APPLE)
    tree({"greet.yaml": CASE})
    assert cli("rejudge").exit_code == 0
    assert state() == "stale"


def test_a_case_that_erred_is_not_covered(cli, tree, state):
    tree({"greet.yaml": CASE.replace("echo", "./no-such-tool")})
    cli("run", *APPLE)
    assert state() == "error"


@pytest.mark.parametrize(
    "files",
    [
        {"greet.yaml": CASE.replace("$WORD", "hello; true $SERIAL_PORT")},
        {
            "keys/package.md": PACKAGE,
            "keys/wave.py": PROCEDURE.replace('shell("true")', 'serial_write("00")'),
        },
    ],
    ids=["found in advance", "found by the procedure"],
)
def test_a_run_that_lacks_a_parameter_is_no_attempt(cli, tree, states, files):
    tree(files | {"projects/a.yaml": "parameters: {SERIAL_PORT: 'loop://'}"})
    assert [cli("run", *APPLE, *more).exit_code for more in (["--project=a"], [])] == [0, 2]
    assert set(states().values()) == {"passed"}


def test_a_target_that_only_a_run_named_is_no_column(cli, tree, states):
    tree({"keys/package.md": PACKAGE, "keys/wave.py": PROCEDURE})
    cli("run", "--target=CCC/aple")
    assert {target for _, target in states()} == {"CCC/apple"}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_the_worst_of_each_project_s_last_attempt_counts(cli, tree, state, order):
    tree({"projects/a.yaml": "parameters: {WORD: bye}", "projects/b.yaml": "name: B"})
    for name in order:
        cli("run", *APPLE, "--project", name)
    assert (state(), state("--project=b")) == ("failed", "passed")


@pytest.mark.parametrize("general", ["protocol: CCC, ", ""])
def test_a_general_variant_counts_beside_its_exception(cli, tree, states, general):
    more = f"  - {{id: rest, {general}steps: [{{command: shell, script: 'false'}}]}}\n"
    tree({"greet.yaml": CASE + more, "other.yaml": CASE.replace("tc.greet", "other")})
    cli("run", *APPLE)
    assert states() == {
        ("tc.greet", "CCC/apple"): "passed",
        ("tc.greet", "CCC/*" if general else "*"): "never_run",
        ("other", "CCC/apple"): "passed",
    }


def test_a_changed_acceptance_is_stale(cli, tree, state):
    cli("run", *APPLE)
    tree({"greet.yaml": CASE + "acceptance: Within 5 ms"})
    assert state() == "stale"


@pytest.mark.parametrize("edit", [("9600", "4800"), ("loop://", "pty:cat")])
def test_the_case_file_s_own_port_is_part_of_the_procedure(cli, tree, state, edit):
    text = CASE.replace("hello}\n", "'00', SERIAL_PORT: 'loop://', SERIAL_BAUDRATE: 9600}\n", 1)
    text = text.replace("shell", "serial_write").replace("echo ", "").partition("  assertions")[0]
    tree({"greet.yaml": text})
    cli("run", *APPLE)
    assert (state(), cli("rejudge").exit_code) == ("passed", 0)
    tree({"greet.yaml": text.replace(*edit)})
    assert state() == "stale"
    assert "needs a bench" in cli("rejudge").output


def test_every_combination_of_a_matrix_must_pass(cli, tree, state):
    tree({"greet.yaml": CASE + "matrix: {SLOT: [1, 2]}\n"})
    cli("run", *APPLE, "--param", "SLOT=1")
    assert state() == "never_run"
    cli("run", *APPLE, "--param", "SLOT=2")
    assert state() == "passed"


def test_coverage_needs_no_secret_and_no_bench(cli, tree, state, monkeypatch):
    case = CASE.replace("{WORD: hello}", "{KEY: {env: DOOR_KEY}}").replace(
        "echo", "test $KEY; echo"
    )
    tree({"greet.yaml": case, "scenario.toml": "[bench.rig]\nparameters = {WORD = 'hello'}"})
    monkeypatch.setenv("DOOR_KEY", "opensesame")
    monkeypatch.setenv("TMPDIR", str(tree({})))
    cli("run", *APPLE, "--bench", "rig")
    monkeypatch.delenv("DOOR_KEY")
    assert state() == "passed"


def test_a_project_counts_only_its_own_runs_and_its_data(cli, tree, state, suite):
    tree({f"projects/{name}.yaml": "targets: [CCC/apple]" for name in "ab"})
    cli("run", "--project", "a")
    assert (state("--project", "a"), state("--project", "b")) == ("passed", "never_run")
    tree({"projects/a.yaml": "parameters: {WORD: hi}"})
    assert state() == "stale"
    (suite / "projects/a.yaml").unlink()
    assert state() == "never_run"


def test_pending_tests_and_stubs_count_against_the_total(cli, tree, states):
    tree({"keys/package.md": PACKAGE})
    cli("run", *APPLE)
    for _ in ("pending", "stub"):
        assert states()["keys/wave", "CCC/apple"] == "not_implemented"
        assert cli("coverage").output.endswith("\n50% covered: 1 passed, 1 not implemented\n")
        tree({"keys/wave.py": PROCEDURE.replace('shell("true")', "todo()")})


@pytest.mark.parametrize(
    "edit",
    [
        {"keys/wave.py": PROCEDURE.replace("true", ":")},
        {"keys/package.md": PACKAGE + "2. Bow.\n"},
    ],
)
def test_a_python_procedure_or_its_markdown_goes_stale(cli, tree, states, edit):
    tree({"keys/package.md": PACKAGE, "keys/wave.py": PROCEDURE})
    cli("run", *APPLE)
    assert states()["keys/wave", "CCC/apple"] == "passed"
    tree(edit)
    assert states()["keys/wave", "CCC/apple"] == "stale"


def test_a_run_with_no_target_covers_no_target(cli, tree, states):
    tree({"keys/package.md": PACKAGE, "keys/wave.py": PROCEDURE})
    cli("run", "keys")
    assert states("keys") == {("keys/wave", "*"): "passed"}
    assert states() == {
        ("tc.greet", "CCC/apple"): "never_run",
        ("keys/wave", "CCC/apple"): "never_run",
        ("keys/wave", "*"): "passed",
    }


def test_the_columns_leave_no_variant_out(tree, states):
    more = "  - {id: %s, extends: ccc, protocol: %s, device_type: '*'}\n"
    tree({"greet.yaml": CASE + more % ("a", "CCC") + more % ("b", "COT")})
    tree({"projects/a.yaml": "targets: [ICCE/google]"})
    assert {target for _, target in states()} == {"CCC/*", "CCC/apple", "COT/*", "ICCE/google"}
    assert [target for _, target in states("--target", "cot/x")] == ["COT/x"]


def test_a_deprecated_test_is_left_out_and_a_c_test_is_not(tree, states):
    old = CASE.replace("tc.greet", "tc.old") + "status: deprecated\n"
    tree({"old.yaml": old, "keys/package.md": PACKAGE, "keys/wave.c": ""})
    assert list(states()) == [("tc.greet", "CCC/apple"), ("keys/wave", "*")]


@pytest.mark.parametrize(
    "verb", [["coverage"], ["coverage", "--format=html"], ["history", "greet"]]
)
def test_titles_and_ids_stay_text(cli, tree, verb):
    tree({"greet.yaml": CASE.replace("Greets", r'"\e[2J<i>"').replace("tc.greet", r'"\a<i>"')})
    cli("run", *APPLE)
    output = cli(*verb).stdout
    assert output.replace("\n", "").isprintable()
    assert (r"\x07&lt;i&gt;" if "--format=html" in verb else r"\x07<i>") in output
