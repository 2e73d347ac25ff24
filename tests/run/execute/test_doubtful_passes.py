"""Where it cannot be told that a step has held, its case does not pass."""

import pytest

from tests.support.writing import ask, case, expect, procedure, shell


def device(script, **keys):
    return {"command": "open_serial", "script": f"pty:{script}", "encoding": "text", **keys}


def saying(output, **keys):
    return device(f"read line; printf '%s\\n' '{output}'; exec cat >/dev/null", **keys)


def outcome_of(tree, run, files):
    tree({"scenario.toml": "", **files})
    result = run().result
    return result["outcome"], result["reason"]


@pytest.mark.parametrize(
    ("said", "assertion", "outcome"),
    [
        ("ERROR 5", expect("lines", "not_contains", "ERROR"), "failed"),
        ("eth10", expect("lines", "not_contains", "eth1\n"), "passed"),
        ("eth1", expect("lines", "not_contains", "eth1\n"), "failed"),
        ("+0.00000E+00", expect("text", "not_equals", 0), "error"),
        ("0x00", expect("lines[0]", "not_equals", "0.0"), "error"),
        ("+1.00000E-03", expect("text", "not_equals", 0), "passed"),
        ("OFF", expect("text", "not_equals", 0), "passed"),
    ],
)
def test_an_expectation_that_may_mean_something_else(tree, run, said, assertion, outcome):
    assert outcome_of(tree, run, {"a.yaml": case(saying(said), ask("?", assertion))})[0] == outcome


@pytest.mark.parametrize("field", ["text", "stdout", "stderr"])
def test_a_script_s_colours_hide_no_word(tree, run, field):
    script = r"printf 'a \033[31mERROR\033(B\033[0m: b\r\n'" + " >&2" * (field == "stderr")
    absent, whole = expect(field, "not_contains", "ERROR: "), expect(field, "equals", "a ERROR: b")
    tree({"a.yaml": case(shell(script, absent, whole))})
    (step,) = run().result["steps"]
    assert [judged["passed"] for judged in step["expectations"]] == [False, True]


SILENT = 't.open_serial("pty:exec cat >/dev/null")\nreply = t.serial_write("01", listen_ms=20)\n'
EXITS = 'code = t.shell("exit 3").exit_code\n'


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        (f"{SILENT}assert reply", "failed"),
        (f"{SILENT}assert not reply", "passed"),
        ('assert t.shell("true")', "error"),
        ('assert t.shell("echo yes")', "passed"),
        ('t.poll(lambda: t.shell("true"), every_ms=1, for_ms=1)', "passed"),
        (f"{EXITS}print(code, f'{{code:02x}}', '%d' % code)", "failed"),
        (f"{EXITS}assert code is not None", "failed"),
        (f"{EXITS}t.skip(f'it gave {{code}}')", "failed"),
        ('print(t.shell("exit 3").read("reply.exit_code"))', "failed"),
        (f"{EXITS}t.shell('true')\nassert code == 3", "passed"),
        (f"{EXITS}assert 2 < code", "passed"),
        (f"{EXITS}if code: print('as expected')", "passed"),
        (f"{EXITS}assert code not in {{1, 2}}", "passed"),
        (f"{EXITS}assert code & 2", "passed"),
        (f"{EXITS}if int(code) + sum([code]) != 6: raise ValueError", "passed"),
        (f"import signal\n{EXITS}assert signal.SIGQUIT == code", "passed"),
        (f"{EXITS}t.measure('code', code, 'equals', 3)", "passed"),
        (f"{EXITS}print(code)\nt.expect('reply.exit_code', 'equals', 3)", "passed"),
        (
            "t.poll(lambda: t.shell('[ -e f ] || { : >f; exit 1; }').exit_code == 0,"
            " every_ms=1, for_ms=9000)",
            "passed",
        ),
    ],
)
def test_what_python_has_judged(tree, run, body, outcome):
    assert outcome_of(tree, run, procedure(body))[0] == outcome


NO_FAIL = expect("text", "not_contains", "FAIL")
READING = {"command": "serial_read", "until": "\n", "assertions": [NO_FAIL]}
MISSING = "echo no such file >&2; exit 2"


@pytest.mark.parametrize(
    ("steps", "is_error"),
    [
        ([device("python3 no_such_simulator.py"), ask("selftest", NO_FAIL)], True),
        ([device("no_such_simulator"), READING], True),
        ([device("no_such_simulator | tee log"), ask("selftest", NO_FAIL)], True),
        ([device("echo cannot; kill -ABRT $$$$"), READING], True),
        ([device(MISSING, prompt="> "), ask("selftest", NO_FAIL)], True),
        ([device(MISSING), {"command": "serial_read", "until_gone": True}], True),
        ([device(MISSING), READING, {"command": "close_serial"}], True),
        ([device(f"({MISSING}) || true"), READING], False),
        ([device("read line; echo bye; exit 1"), ask("quit", NO_FAIL)], False),
        ([device("echo up; read line"), READING], False),
    ],
)
def test_a_simulator_that_could_not_start(tree, run, steps, is_error):
    outcome, reason = outcome_of(tree, run, {"a.yaml": case(*steps)})
    assert (outcome, "could not start" in reason) == ("error" if is_error else "passed", is_error)


@pytest.mark.parametrize(
    ("fail_on", "said"),
    [
        ("abort() was called", "abort() was called at PC 0x40"),
        ("*** stack smashing detected ***", "*** stack smashing detected ***: terminated"),
        ("[ERROR] disk", "[ERROR] disk full"),
        ("(?i)panic|oops", "OOPS"),
    ],
)
def test_fail_on_fires_on_its_pattern_or_on_its_text(tree, run, fail_on, said):
    outcome, reason = outcome_of(
        tree, run, {"a.yaml": case(saying(said, fail_on=fail_on), ask("?"))}
    )
    assert (outcome, reason.endswith(f"names: {fail_on}")) == ("failed", True)


WRONG = shell("echo 1.0", expect("text", "equals", "2.0"))
TWICE_WRONG = shell("echo 1.0", *WRONG["assertions"], expect("length", "equals", 9))
CRASH = [saying("Kernel panic", fail_on="Kernel panic"), ask("?", expect("text", "equals", "2.0"))]


@pytest.mark.parametrize(
    ("details", "steps", "outcome"),
    [
        ({}, [WRONG], "known"),
        ({"step": 2}, [shell("true"), WRONG], "known"),
        ({"step": 2}, [WRONG, WRONG], "failed"),
        ({"step": "Ask."}, [WRONG | {"step": "Ask."}], "known"),
        ({"reason": "actual 1.0"}, [WRONG], "known"),
        ({"reason": "actual 1.0"}, [shell("false"), WRONG], "failed"),
        ({"reason": "actual 1.0"}, [TWICE_WRONG], "failed"),
        ({"reason": ["actual 1.0", "reply.length"]}, [TWICE_WRONG], "known"),
        ({}, CRASH, "failed"),
        ({"reason": "fail_on"}, CRASH, "failed"),
        ({"reason": "panic"}, CRASH, "known"),
        ({"reason": "Kernel panic - not syncing"}, CRASH, "known"),
        ({"reason": "WDT"}, [CRASH[0] | {"fail_on": "panic|WDT"}, CRASH[1]], "failed"),
        ({}, [CRASH[0], WRONG, ask("?", kind="cleanup")], "failed"),
    ],
)
def test_a_known_failure_excuses_only_itself(tree, run, details, steps, outcome):
    variant = {"known_failure": {"key": "BUG-7", **details}, "steps": steps}
    ended, reason = outcome_of(tree, run, {"a.yaml": case(variants=[variant])})
    assert (ended, "not the known failure BUG-7" in reason) == (outcome, outcome == "failed")


def test_a_known_failure_of_some_combinations(tree, run):
    known = {"key": "BUG-7", "matrix": {"SIZE": [9000, 1]}}
    variant = {"known_failure": known, "steps": [shell("[ $SIZE -le 1500 ]")]}
    tree({"a.yaml": case(variants=[variant], matrix={"SIZE": [1, 64, 4000, 9000]})})
    assert run().outcomes == ["failed", "passed", "failed", "known"]


@pytest.mark.parametrize(
    ("written", "outcome"),
    [
        ('{"key": "B", "step": "Do it.", "reason": "exited with 3"}', "known"),
        ('{"key": "B", "reason": "exited with 4"}', "failed"),
        ('{"key": "B", "steps": 1}', "error"),
        ('{"reason": "exited"}', "error"),
    ],
)
def test_a_known_failure_in_python(tree, run, written, outcome):
    files = procedure('t.shell("exit 3")')
    files["pkg/one.py"] = files["pkg/one.py"].replace("()\n", f"(known_failure={written})\n", 1)
    assert outcome_of(tree, run, files)[0] == outcome


@pytest.mark.parametrize("is_python", [False, True])
@pytest.mark.parametrize(
    ("details", "said"),
    [
        ({"step": "Do it.", "matrix": {"size": [64]}}, "ok:"),
        ({"step": 1}, "ok:"),
        ({"step": "Do that."}, 'the step "Do that.", which its variant does not have'),
        ({"matrix": {"size": [64, 65]}}, "size=65, which the matrix does not have"),
        ({"matrix": {"mtu": 64}}, "mtu=64, which the matrix does not have"),
    ],
)
def test_check_holds_a_known_failure_against_its_test(tree, cli, is_python, details, said):
    known = {"key": "B", **details}
    files = procedure("t.shell('echo ${size}')", notes="Parameters:\n\n- `size`: Bytes\n  - `64`")
    code = files.pop("pkg/one.py").replace("()\n", f"(known_failure={known})\n", 1)
    variant = {"known_failure": known, "steps": [shell("echo ${size}", step="Do it.")]}
    text = case(variants=[variant], id="pkg/one", title="One")
    tree(files | ({"pkg/one.py": code} if is_python else {"pkg/one.yaml": text}))
    answer = cli("check")
    assert (answer.exit_code, said in answer.output) == (said != "ok:", True)


@pytest.mark.parametrize(
    ("code", "warns"),
    [
        ("t.shell(f'echo {x}')", True),
        ("t.shell(script='echo %s %s' % (1, x))", True),
        ("t.shell('echo {y}'.format(y=x))", True),
        ("t.shell('echo ' + x + ' b')", True),
        ("line = f'echo {x}'; t.shell(line)", True),
        ("line = 'echo'; line += f' {x}'; t.shell(line)", True),
        ("t.shell(textwrap.dedent(f'echo {x}'))", True),
        ("t.shell('echo $X', values={'X': f'{x}!'})", False),
        ("t.shell('echo ' + 'a' + f' {shlex.quote(x)}')", False),
        ("line = 'echo'; t.shell(line)", False),
    ],
)
@pytest.mark.parametrize("file", ["one", "package", "rig"])
def test_check_warns_of_values_that_a_shell_reads_as_code(tree, cli, run, code, warns, file):
    top = "import scenario, shlex, textwrap\nx = 'a'"
    other = {f"pkg/{file}.py": f"{top}\n@scenario.setup\ndef up(t): {code}"}
    body = code if file == "one" else "t.shell(':')"
    tree(other | procedure(body, "import rig" if file == "rig" else top))
    answer = cli("check")
    assert (answer.exit_code, "script-formatted: warning" in answer.output) == (0, warns)
    assert run().outcomes == ["passed"]
