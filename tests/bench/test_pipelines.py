import os
import random
import subprocess

import pytest
import yaml

from scenario.bench.local import LocalDriver
from scenario.bench.requests import Shell
from scenario.bench.shell.pipelines import FOLDER_VARIABLE, WatchedScript
from scenario.bench.shell.tree import Unreadable


@pytest.fixture
def run(each_shell, tmp_path_factory, monkeypatch):
    """The exit code, the output and the lost status of a script, watched or as it is written."""
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))

    def run(text, watched=True):
        script, folder = WatchedScript(text), tmp_path_factory.mktemp("statuses")
        done = subprocess.run(
            ["sh", "-ec", script.text if watched else text],
            env={**os.environ, FOLDER_VARIABLE: str(folder)},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, script.lost_status(folder)

    return run


@pytest.mark.parametrize(
    "script",
    [
        "bad | cat",
        "true | bad | cat",
        "bad |\n  # a comment\n  cat # another",
        "bad | cat && true",
        "false || bad | cat",
        "true && bad | cat",
        "x=$(bad | cat)",
        ": $(bad | cat)",
        ': "$(true | bad)"',
        "export x=$(true | bad)",
        "x=$(true | bad) y=$(true)",
        ': "`: \\`bad | cat\\``"',
        ": ${x:-$(bad | cat)}",
        ": $(($(bad | wc -l) + 1))",
        ": <<E\n$(bad | cat)\nE",
        "bad <<E | cat\na | b\nE",
        "(bad | cat; echo went on)",
        "{ true; bad; } | cat",
        "{ bad | cat; } | cat",
        "{ trap : EXIT; bad; } | cat",
        "exec sh -c 'exit 3' | cat",
        "if true; then bad | cat; fi",
        "if false; then :; elif false; then :; else bad | cat; fi",
        "for x in 1; do bad | cat; done",
        "until [ -e once ]; do : >once; bad | cat; done",
        "case a in b | a) bad | cat;; esac",
        "f() { bad | cat; }; f",
        "f() { bad | cat; }; if f; then :; fi; f",
        "set +e; bad | cat",
        "set -Cux; bad | cat",
        "exec 2>/dev/null 3>&- 9>&-; cd /; PATH=; bad | :",
        "bad | cat & wait",
        "trap 'exit 0' EXIT; bad | cat",
    ],
)
def test_a_status_is_lost_nowhere(script, run):
    _, output, lost = run(f"bad() {{ return 3; }}\n{script}\n")
    assert (lost.status, output) == (3, "")


@pytest.mark.parametrize(
    "script",
    [
        "yes | head -1",
        "while :; do echo y; done | cat | head -1",
        "{ false || true; } | cat",
        "if yes | grep -q y; then echo yes; fi",
        "if false | true; then echo yes; fi",
        'if [ -z "$(false | cat)" ]; then echo yes; fi',
        "while false | true; do echo once; break; done",
        "until false | true; do echo never; done",
        "! false | false",
        "false | true || echo no",
        "false | true && echo yes || echo no",
        "x=$(false | cat) || echo no",
        "{ false | true; } || echo no",
        "f() { false | true; }; g() { f; }; if g; then echo yes; fi",
        'f() { false | true; }; retry() { until "$@"; do :; done; }; retry f',
        "f() { echo $? | cat; return 4; }; false || f || echo $?",
        "echo a | grep -q b && echo found; echo on",
        "echo a | grep b; echo never",
        "set +e; x=$(echo a | grep b); echo $?",
        "false || echo $? | cat",
        "echo 'a\\tb' | cat; echo -e x | cat",
        "set -- a b; echo $# $1 | cat; echo $*",
        "echo 'a | b' \"c | d\" e\\|f; case a in a|b) echo c;; esac # g | h",
        "cat <<E | cat\na | b\nE\necho after",
        "x=1; echo 2 | read x; echo $x $((1 | 2))",
        "if true; then true | true; false && true; fi; echo on",
        "{ echo $$ >pid; } | cat; [ $$ = $(cat pid) ]",
        "env | grep -c _sc_ || true",
        "true | sh -c 'exit 5' & wait $! || echo $?",
        "sh -c 'kill $$' | cat & wait",
    ],
)
def test_any_other_script_runs_as_it_is_written(script, run):
    assert run(script) == run(script, watched=False)


def test_the_script_stops_there_and_its_trap_runs_whole(run):
    script = "tidy() { true | true; echo tidy; }; trap tidy EXIT\nno_such | cat\necho went on"
    _, output, lost = run(script)
    assert output == "tidy\n"
    assert str(lost) == "no_such exited with 127 in a pipeline, on line 2 of the script"


def test_a_script_with_no_pipeline_is_not_touched():
    for script in ("a || b; 'unclosed", "echo 'a|b'", "if a | b; then c; fi"):
        assert WatchedScript(script).text == script


def test_a_pipeline_in_a_script_that_cannot_be_read_is_refused():
    with pytest.raises(Unreadable, match="unexpected end where done should be"):
        WatchedScript("for x in a; do a | b")


@pytest.mark.parametrize(
    ("script", "status", "said"),
    [
        ("yes | head -1; exit 1", 0, ""),
        ("cat /no/such/log | grep -q ERROR", 1, "cat exited with 1 in a pipeline"),
        ("no_such_flasher | cat", 2, "no_such_flasher exited with 127"),
        ("false | true", 1, "write { cmd || true; }"),
        ("echo 'a | b", 2, "the statuses in its pipelines cannot be told"),
    ],
)
def test_a_lost_status_fails_a_step_whatever_it_expects(script, status, said, tree, cli):
    expected = {"extractor": "reply.exit_code", "matcher": "equals", "expected": 1}
    step = {"command": "shell", "script": script, "assertions": [expected]}
    case = {"id": "t", "title": "T", "variants": [{"steps": [step]}]}
    tree({"scenario.toml": "", "t.yaml": yaml.dump(case)})
    answer = cli("run")
    assert (answer.exit_code, said in answer.output) == (status, True)
    assert "timed out" not in answer.output
    assert cli("rejudge").exit_code == status


def test_a_script_that_holds_a_secret_is_watched_too(each_shell):
    with LocalDriver() as bench:
        assert bench.execute(Shell("false | cat", private=True)).exit_code == 1


SHAPES = [
    "{} | cat",
    "true | {}",
    "{} && {}",
    "{} || {}",
    "{}; {}",
    "! {}",
    "( {} )",
    "if {}; then {}; else {}; fi",
    "for x in 1 2; do {}; done",
    "case a in a) {};; esac",
    'echo "$( {} )"',
    "x=$( {} )",
]


def test_random_scripts_differ_only_where_a_status_was_lost(run):
    chance = random.Random(7)

    def script(depth):
        if not depth:
            return chance.choice(["true", "false", "echo $?", "echo a"])
        inner = (f"{{ {script(chance.randrange(depth))}; }}" for _ in range(3))
        return chance.choice(SHAPES[:2] * 2 + SHAPES).format(*inner)

    for text in (f"{script(5)}; echo end $?" for _ in range(100)):
        watched = run(text)
        assert watched[2].status == 1 if watched[2] else watched == run(text, watched=False), text
