"""Scripts in real shells: no failure is passed over, and all else means what it means there."""

import os
import random
import subprocess
from pathlib import Path

import pytest

from scenario.bench.local import LocalDriver
from scenario.bench.requests import Shell
from scenario.bench.shell.watching import FOLDER_VARIABLE, WatchedScript
from tests.support.writing import case, expect, shell


@pytest.fixture
def run_with(tmp_path_factory, monkeypatch):
    """The exit code, the output and the lost status of a script, watched or as it is written."""
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))

    def run(program, text, watched=True):
        script, folder = WatchedScript(text), tmp_path_factory.mktemp("statuses")
        done = subprocess.run(
            [program, "-ec", script.text if watched else text],
            env={**os.environ, FOLDER_VARIABLE: str(folder)},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, script.lost_status(folder)

    return run


@pytest.fixture
def run(each_shell, run_with):
    return lambda *arguments, **keys: run_with("sh", *arguments, **keys)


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
        'echo "$(bad)" >log',
        ': "`bad`"',
        ": $(cd /; sh -c 'exit 3'; echo on)",
        ": $(false || sh -c 'exit 3')",
        "for x in $(sh -c 'exit 3'); do :; done",
        "f() { local x=$(sh -c 'exit 3'); }; f",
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
        "f() { bad | cat; }; f || true; f",
        "f() { bad | cat; }; if f; then echo yes; fi",
        'f() { bad | cat; }; retry() { until "$@"; do :; done; }; retry f',
        "if bad | true; then echo yes; fi",
        'if [ -z "$(bad | cat)" ]; then exit; fi',
        "while bad | true; do echo once; break; done",
        "! bad | false",
        "bad | false || echo no",
        "bad | cat || exit 0",
        "x=$(bad | cat) || echo no",
        "false || true && bad | cat",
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
        "false | true || true",
        "false | cat && no_such || echo no || :",
        "{ false | true; no_such; } || true",
        "x=$(false | cat) || true",
        "f() { false | true; no_such; }; g() { f; }; g || true",
        '[ -z "$(echo a | grep b)" ]; test -z "$(echo a | grep b)"',
        'if echo "$(echo a | grep b)"; then echo yes; fi',
        "if ! command -v no_such; then echo none; fi; x=$(type no_such) || echo none",
        'has() { command -v "$1"; }; has no_such || echo none',
        "test -e no_such && rm no_such; echo on",
        "! true && echo no; if ! true; then :; fi; set +e; ! true; echo $?",
        "f() { ! true; echo on; }; if f; then echo yes; fi",
        "f() { false; echo never; }; trap 'echo tidy' EXIT; f",
        "f() { eval 'false; echo never'; }; f",
        'f() { false; echo never; }; run() { "$@"; echo never; }; run f',
        "false || sleep 9 & kill $!; false || { sleep 0 & echo $?; }",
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
        'echo "$(cd /; x=1; pwd; echo $x)" $(grep -c a /dev/null) $(expr 0) $(command -v no_such)',
        "echo $(/bin/grep -c a /dev/null)",
        'f() { x=2; }; echo $(f; echo $x) $(cat no_such || true) $(false && :) "$(false; echo $?)"',
        '[ -z "$(cat no_such)" ]; if grep -qs a no_such; then :; fi; echo on',
        'echo "$(cat no_such 2>/dev/null)"; grep a no_such >/dev/null 2>&1 || echo none',
        "until grep -q a a; do echo a >a; done; while ! grep -q b b; do echo b >b; done; rm a b",
        "mkdir -p d; echo 'echo ran' >d/x; chmod +x d/x; cd d && nohup ./x & wait; ls -d d",
        "mkdir -p e; cd e && cp /bin/echo y && ./y ran & wait; rm e/y",
        "false || :; false && :; echo $? & wait",
        "env A='b c' echo on & wait; nice -n 1 echo on & wait; cd no_such || echo no & wait",
    ],
)
def test_any_other_script_runs_as_it_is_written(script, run):
    assert run(script) == run(script, watched=False)


def test_a_negation_that_did_not_end_the_script_is_not_blamed(each_shell):
    with LocalDriver() as bench:
        reply = bench.execute(Shell("f() { ! true; }; if f; then :; fi; false"))
    assert (reply.exit_code, reply.details) == (1, {})


def test_the_script_stops_there_and_its_trap_runs_whole(run):
    script = "tidy() { true | true; echo tidy; }; trap tidy EXIT\nno_such | cat\necho went on"
    _, output, lost = run(script)
    assert output == "tidy\n"
    assert lost == (127, "no_such", 2, "piped")


@pytest.mark.parametrize(
    "script",
    [
        "no_such && echo yes",
        "no_such || echo no",
        "! no_such",
        "if no_such 2>/dev/null; then :; fi",
        "if true | no_such; then :; fi",
        "until no_such; do echo again; done",
        "if env no_such; then :; fi",
        'x=no_such; f() { :; }; if "$x"; then :; fi',
        "f() { no_such; true; }; if f; then :; fi",
        "if (no_such); then :; fi",
        ': "$(no_such)"',
        "set +e; no_such",
        "no_such &",
        "PORT=1 no_such &",
        "cd / && no_such &",
        "cd / && cd 'bin' && ./no_such >log 2>&1 &",
        "(cd /; no_such) &",
        "nohup no_such &",
        "cd / && nohup env A=1 timeout 5 no_such &",
        'run() { "$@"; }; if run no_such; then :; fi',
        "f() { :; }; x=no_such; $x && :",
        "eval no_such && :",
        "false | no_such && :",
    ],
)
def test_a_missing_command_is_passed_over_nowhere(script, run):
    _, output, lost = run(f"{script}\necho went on")
    assert (lost.status, output) == (127, "")


def test_a_script_that_can_lose_no_status_is_not_touched():
    for script in ("a; b", "echo 'a|b'", "a | b || true", "for x in 1; do a; done"):
        assert WatchedScript(script).text == script


@pytest.mark.parametrize(
    "script",
    [
        'mkdir -p \'a b\' && cd "$_" && basename "$PWD"',
        "f() { echo a | grep -q b || echo $?; }; export -f f; bash -c f",
        'f() { echo a | grep -q b || echo $?; }; bash -c "$(declare -f f); f"',
        "(( $(echo a | grep -c b) == 0 )); case $(echo a | grep b) in *) echo on; esac",
        "true | { exit 0; }; echo ${PIPESTATUS[@]}",
        "if [[ ab =~ a(.) ]] && (( 2 > 1 )); then echo ${BASH_REMATCH[1]}; fi",
        "{ echo a; echo b >&2; } &>log && echo c &>>log; cat log",
    ],
)
def test_bash_s_own_ways_are_kept(script, run_with):
    assert run_with("bash", script) == run_with("bash", script, watched=False)


NOT_0 = expect("exit_code", "not_equals", 0)


@pytest.mark.parametrize(
    ("step", "status", "said"),
    [
        (shell("yes | head -1; exit 1", NOT_0), 0, ""),
        (shell("cat /no/such/log | grep -q ERROR", NOT_0), 1, "cat exited with 1 in a pipeline"),
        (shell("no_such_flasher | cat", NOT_0), 2, "no_such_flasher exited with 127"),
        (shell("false | true", NOT_0), 1, "write { cmd || true; }"),
        (shell("no_such 2>&- && :\n:", NOT_0), 2, "no_such, on line 1 of the script"),
        (shell("if no_such; then :; fi"), 2, "add || true"),
        (shell("no_such && :", expect("exit_code", "equals", 127)), 0, ""),
        (shell("! echo found\necho clean"), 1, "exited with 1"),
        (shell(":\n! echo found\n! :"), 1, "the command after ! succeeded, on line 2"),
        (shell("! echo found", expect("exit_code", "equals", 1)), 0, ""),
        (shell("! grep -q ERROR no_such.log"), 2, "could not judge"),
        (shell("if grep -q ERROR no_such.log; then exit 1; fi"), 2, "could not judge"),
        (shell("while grep -q BUSY no_such.log; do :; done"), 2, "could not judge"),
        (shell("until false; do grep -q a no_such.log || break; done"), 2, "could not judge"),
        (shell('[ -z "$(grep ERROR no_such.log)" ]'), 2, "could not judge"),
        (shell('echo "$(cat no_such.log)"'), 1, "cat exited with 1 in $(...), on line 1"),
        (shell("#!/bin/bash\nf() { false | true; }; export -f f; bash -c f"), 1, "in a pipeline"),
        (shell("false &> log"), 1, "exited with 1"),
        (shell("echo 'a", NOT_0), 2, "lacks a closing '"),
        (shell("#!/bin/dash\nx=(1 2)", NOT_0), 2, "not well formed"),
        (shell('if [ "" -gt 0 ]; then exit 1; fi'), 2, "the test on line 1"),
        (shell("#!/bin/dash\nif [[ a != b ]]; then exit 1; fi"), 2, "was not found"),
        (shell("#!/bin/bash\nif [[ a != b ]]; then exit 1; fi"), 1, "exited with 1"),
        (shell("\n  #!/usr/bin/env -S bash -u\n[[ $$BASH && $$- = *u* ]]"), 0, ""),
        (shell("#!/no/such/bash\ntrue"), 2, "cannot start /no/such/bash"),
        (shell("#!/usr/bin/python3\nexit"), 2, "must name one of sh, bash"),
    ],
)
def test_how_a_step_ends(step, status, said, tree, cli):
    tree({"scenario.toml": "", "t.yaml": case(step)})
    answer = cli("run")
    assert (answer.exit_code, said in answer.output) == (status, True), answer.output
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
    "( {} )",
    "if {}; then {}; else {}; fi",
    "while {}; do {}; break; done",
    "for x in 1 2; do {}; done",
    "case a in a) {};; esac",
    'echo "$( {} )"',
    'test -z "$( {} )" || {}',
    "x=$( {} )",
    "f{number}() {}; f{number}",
    "g{number}() {}; if g{number}; then {}; fi",
]
SOUND = ["true", "echo $?", "echo a", "! false"]
# These note that they ran, so that a plain bash tells whether a status was there to be lost.
LOSING = ["{ : >lost; no_such; }", "{ : >lost; false; } | cat"]


def generated(chance, leaves, depth=4):
    if not depth:
        return chance.choice(leaves)
    inner = (f"{{ {generated(chance, leaves, chance.randrange(depth))}; }}" for _ in range(3))
    return chance.choice(SHAPES).format(*inner, number=depth)


@pytest.mark.parametrize("seed", range(3))
def test_a_script_in_which_all_succeeds_means_what_it_means_in_bash(seed, run, run_with):
    chance = random.Random(seed)
    for text in (f"{generated(chance, SOUND)}; echo end $?" for _ in range(40)):
        assert run(text) == run_with("bash", text, watched=False), text


@pytest.mark.parametrize("seed", range(5))
def test_a_script_that_fails_in_bash_fails_here_and_so_does_one_that_loses_a_status(seed, run_with):
    chance, lost_note = random.Random(seed), Path("lost")
    for text in (generated(chance, [*SOUND * 2, "false", *LOSING]) for _ in range(60)):
        lost_note.unlink(missing_ok=True)
        plain = run_with("bash", text, watched=False)
        has_lost = lost_note.exists()
        status, _, lost = watched = run_with("bash", text)
        if plain[0] or has_lost:
            assert status or lost, text
        elif not lost:
            assert watched == plain, text
