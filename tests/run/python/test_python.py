import subprocess
import sys

import pytest

from tests.support.rig import echo
from tests.support.writing import procedure

PRINT_JSON_TEXT = """echo '"FAIL"'"""
OUTCOMES = {
    "an expectation": (
        "t.shell('echo 7'); t.expect('reply.json', 'between', [6, 8])",
        "passed",
        "",
    ),
    "a list": ("t.shell('echo [1]'); t.expect('reply.json', 'equals', [1])", "passed", ""),
    "one of two lists": (
        "t.shell('echo [1]'); t.expect('reply.json', 'one_of', [[1], [2]])",
        "passed",
        "",
    ),
    **{
        f"a list for {path} {matcher}": (
            f"t.shell({PRINT_JSON_TEXT!r}); t.expect('{path}', '{matcher}', ['FAIL', 'x'])",
            "error",
            "not a list",
        )
        for path, matcher in (
            ("reply.text", "not_contains"),
            ("reply.json", "not_contains"),
            ("reply.text", "not_equals"),
            ("reply.json", "not_equals"),
            ("reply.text", "matches"),
        )
    },
    "a number for hex": (
        r"t.shell('printf \'\\0\\0\''); t.expect('reply.hex', 'not_equals', 0)",
        "failed",
        "actual 0000",
    ),
    "an assert": ("t.shell('true')\nassert 1 > 2", "failed", "assert 1 > 2"),
    "a caught expectation": (
        "t.shell('echo a')\ntry:\n    t.expect('reply.text', 'equals', 'b')\n"
        "except Exception:\n    pass",
        "failed",
        "expected b, actual a",
    ),
    "a caught bench error": (
        "try:\n    t.open_serial('./none')\nexcept Exception:\n    t.shell('true')",
        "error",
        "none",
    ),
    "an exception": ("t.shell('true')\n1 / 0", "error", "ZeroDivisionError"),
    "an exit": ("t.shell('true')\nraise SystemExit(0)", "error", "SystemExit"),
    "False": ("t.shell('true')\nreturn False", "error", "returned False"),
    "nothing": ("pass", "error", "no command"),
    "an unread exit code": ("t.shell('exit 3')", "failed", "exited with 3"),
    "an unread exit code, then more": ("t.shell('exit 3')\nt.shell('true')", "failed", "with 3"),
    "an unread exit code, then return": ("t.shell('exit 3')\nreturn", "failed", "with 3"),
    "an exit code that is read": ("assert t.shell('exit 3').exit_code == 3", "passed", ""),
    "an expected exit code": (
        "t.shell('echo a; exit 3'); t.expect('reply.text', 'equals', 'a')\n"
        "t.expect('reply.exit_code', 'equals', 3)",
        "passed",
        "",
    ),
    "no reply yet": ("t.expect('reply.text', 'not_equals', 'a')", "error", "no reply"),
    "a mistyped matcher": (
        "t.shell('true'); t.expect('reply.text', 'equal', '')",
        "error",
        "equals?",
    ),
    "a mistyped option": ("t.serial_write('00', untill='0a')", "error", "takes no untill"),
    "a failed cleanup": ("with t.cleanup():\n    t.shell('false')", "error", "cleanup"),
    "a failure before a failed cleanup": (
        "try:\n    t.shell('true')\n    assert False, 'first'\n"
        "finally:\n    with t.cleanup():\n        t.shell('false')",
        "failed",
        "first",
    ),
    "output that was cut": (
        "assert 'ERROR' not in t.shell('head -c 5000000 /dev/zero; echo ERROR').stdout",
        "error",
        "cut short",
    ),
    "an assert in a thread": (
        "import threading\nt.shell('true')\ndef watch():\n    assert False, 'it reset'\n"
        "(dog := threading.Thread(target=watch)).start()\ndog.join()",
        "failed",
        "it reset",
    ),
    "a missing tool": ("assert t.shell('no-such-tool').exit_code != 0", "error", "not found"),
    "a tool that should be missing": (
        "t.shell('no-such-tool'); t.expect('reply.exit_code', 'equals', 127)",
        "passed",
        "",
    ),
    "a lookup": ("assert t.shell('command -v no-such-tool').exit_code", "passed", ""),
    "negative hex": ("t.shell('echo'); t.expect('reply.hex', 'equals', -1)", "error", "negative"),
    "a byte that is no text": (
        r"t.shell('printf \'\\377\''); t.expect('reply.text', 'equals', 'a')",
        "failed",
        r"actual \xff",
    ),
    "a missing placeholder": ("t.shell('echo $WORD')", "error", "WORD has no value"),
    "the shell's own variable": ("t.shell('for n in 1; do echo ${n}x; done')", "error", "$${n}"),
    "a missing parameter": ("t.params['WO' + 'RD']", "error", "WORD has no value"),
}


@pytest.mark.parametrize(("body", "outcome", "words"), OUTCOMES.values(), ids=OUTCOMES)
def test_outcomes(tree, run, body, outcome, words):
    tree(procedure(body))
    result = run().result
    assert result["outcome"] == outcome
    assert words in result["reason"]


KILLED = {
    "after a command": ("t.shell('echo a')", 0),
    "after an expectation": ("t.shell('echo a')\nt.expect('reply.text', 'equals', 'a')", 1),
    "after two": ("r = t.shell('echo a')" + "\nt.expect('reply.text', 'equals', 'a')" * 2, 2),
    "in an argument": ("t.shell('echo a')\nt.expect('reply.text', 'equals', die())", 0),
    "after a faulty expectation": (
        "try:\n    t.shell('echo a')\n    t.expect('reply.text', 'equals', b)\nfinally:\n    die()",
        0,
    ),
}


@pytest.mark.parametrize(("body", "judged"), KILLED.values(), ids=KILLED)
def test_a_step_is_stored_before_any_more_of_the_procedure_s_code_runs(tree, run, body, judged):
    tree(procedure(f"{body}\ndie()", top="import os\ndie = lambda: os._exit(9)"))
    assert subprocess.run([sys.executable, "-m", "scenario", "run"]).returncode == 2
    (step,) = run(verb="report").result["steps"]
    assert (step["reply"]["stdout"], len(step["expectations"])) == ("a\n", judged)


def test_a_file_that_a_procedure_leaves_open_is_written(tree):
    root = tree(procedure("t.shell('true')\nlog.write('kept')", top="log = open('log', 'w')"))
    subprocess.run([sys.executable, "-m", "scenario", "run"], check=True)
    assert (root / "log").read_text() == "kept"


def test_asserts_count_under_python_s_optimiser(tree):
    tree(procedure("t.shell('true')\nassert False"))
    assert subprocess.run([sys.executable, "-O", "-m", "scenario", "run"]).returncode == 1


def test_steps_are_recorded_under_their_markdown(tree, run, device):
    body = """
        with t.step("Talk."):
            with t.step("Ask."):
                assert t.serial_write(b"hi\\n", until=b"\\n").text == "hi\\n"
                t.expect("reply.hex[0:2]", "equals", b"h")
                t.expect("reply.length", "equals", 3)
            with t.step("Judge."):
                t.expect("reply.text", "equals", "ho")
        with t.step("Finish."):
            t.close_serial()
    """
    tree(procedure(body, steps=("Talk.", "   1. Ask.", "   2. Judge.", "Finish.")))
    steps = run("--param", f"SERIAL_PORT={device(echo).port}").result["steps"]
    assert [(s["parents"], s["step"], s["outcome"], len(s["expectations"])) for s in steps] == [
        (["Talk."], "Ask.", "passed", 2),
        (["Talk."], "Judge.", "failed", 1),
        ([], "Finish.", "not_run", 0),
    ]
    assert (steps[0]["source"]["line"], steps[0]["described"]["line"]) == (7, 12)


@pytest.mark.parametrize(
    "files",
    [
        procedure("t.shell('touch ran')\nt.params['N']"),
        procedure("t.shell('touch ran')", notes="Parameters:\n\n- `N`: A number"),
    ],
    ids=["in the code", "in the markdown"],
)
def test_a_missing_parameter_is_found_before_any_step(tree, run, files):
    root = tree(files)
    assert "N has no value" in run().result["reason"]
    assert not (root / "ran").exists()
    assert run("--param", "N=1").outcomes == ["passed"]


def test_packages_keep_their_own_helpers_and_cases_share_no_state(tree, run):
    helper = "calls = []\ndef word():\n    calls.append(1)\n    return f'%s{len(calls)}'"
    for name in ("north", "south"):
        files = procedure("t.shell(f'echo {helpers.word()}')", top="import helpers")
        tree({p.replace("pkg", name): text.replace("pkg", name) for p, text in files.items()})
        tree({f"{name}/helpers.py": helper % name})
    answer = run("--target=CCC/a", "--target=CCC/b")
    scripts = [result["steps"][0]["script"] for result in answer.results]
    assert scripts == ["echo north1", "echo north1", "echo south1", "echo south1"]


WORD = """\
from __future__ import annotations
import dataclasses, time
@dataclasses.dataclass
class Word:
    text: str
WORD = Word("one").text  # a comment
time.monotonic()
"""


@pytest.mark.parametrize(
    ("top", "path"),
    [
        ("from words import WORD", "pkg/words.py"),
        ("from words import *", "words.py"),
        ("from .words import WORD", "pkg/words.py"),
        ("from .. import words\nWORD = words.WORD", "words.py"),
        ("import lib.words\nWORD = lib.words.WORD", "lib/words.py"),
        ("import lib.words as w\nWORD = w.WORD", "lib/words.py"),
        ("from lib import words\nWORD = words.WORD", "lib/words.py"),
        ("from lib import WORD", "lib/__init__.py"),
        ("def late():\n    import words\n    return words.WORD\nWORD = late()", "words.py"),
    ],
)
def test_the_hash_covers_imported_modules_but_not_their_comments(tree, run, top, path):
    tree(procedure("t.shell(f'echo {WORD}')", top=top) | {"pkg/time.py": "1 / 0"})
    tree({"scenario.toml": ""})
    results = []
    for text in (WORD, WORD.replace("a comment", "another"), WORD.replace("one", "two")):
        tree({path: text})
        results.append(run().result)
    assert [r["steps"][0]["script"] for r in results] == ["echo one", "echo one", "echo two"]
    first, commented, edited = (result["procedure_hash"] for result in results)
    assert first == commented != edited


def test_the_hash_covers_the_parameters_that_the_procedure_names(tree, run):
    tree(procedure("t.shell('echo $A'); [t.params['B'], 'C' in t.params, t.params.get('D')]"))

    def hash_with(name):
        values = ", ".join(f"{key}: {int(key == name)}" for key in "ABCDE")
        tree({"projects/p.yaml": f"parameters: {{{values}}}", "scenario.toml": ""})
        return run("--project=p").result["procedure_hash"]

    assert [hash_with(name) != hash_with("") for name in "ABCDE"] == [True] * 4 + [False]


def test_what_a_procedure_prints_stays_out_of_the_json(tree, run):
    tree(procedure("print('one'); sys.stdout.write('two'); t.shell('true')", top="import sys"))
    answer = run()
    assert answer.outcomes == ["passed"]
    assert "one\ntwo" in answer.output


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("t.expect('reply.text', 'not_contains', '$FRAME')", "error"),
        ("t.expect('reply.text', 'one_of', ['a', '${FRAME}'])", "error"),
        ("t.serial_write('$FRAME', encoding='text')", "error"),
        ("t.expect('reply.text', 'not_contains', b'$FRAME')", "passed"),
        ("t.expect('reply.text', 'not_contains', '$GPGGA')", "passed"),
    ],
)
def test_a_parameter_s_placeholder_is_never_silently_literal(tree, run, line, outcome):
    tree(procedure(f"t.shell('echo $FRAME')\n{line}"))
    result = run("--param=FRAME=80").result
    assert result["outcome"] == outcome
    assert ('t.params["FRAME"]' in result["reason"]) == (outcome == "error")


@pytest.mark.parametrize("how", ["import far", "importlib.import_module('far')"])
def test_a_module_that_the_hash_cannot_see_is_an_error_each_time(tree, run, how):
    top = f"import importlib, os, sys\nsys.path.insert(0, os.path.abspath('lib'))\n{how}"
    tree(procedure("t.shell('true')", top=top) | {"lib/far.py": "", "scenario.toml": ""})
    answer = run("--target=CCC/a", "--target=CCC/b")
    assert answer.outcomes == ["error", "error"]
    assert "lib/far.py was imported" in answer.results[1]["reason"]
    assert str(tree({}) / "lib") not in sys.path
