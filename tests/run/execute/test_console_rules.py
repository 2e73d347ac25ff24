"""The four rules of reading a console, from a case file or Python to the verdict."""

import json
import sqlite3
from pathlib import Path

import pytest

from tests.support.rig import AGENT
from tests.support.writing import case, expect, procedure, shell

NO_ERROR = expect("text", "not_contains", "ERROR")


def opening(script, **keys):
    return {"command": "open_serial", "script": f"pty:{script}", "encoding": "text", **keys}


def answering(output, **keys):
    """Open a device with no echo, which answers its first line so."""
    return opening(f"read line; printf '{output}'; exec cat >/dev/null", **keys)


def write(script, *assertions, **keys):
    return {"command": "serial_write", "script": script, "assertions": assertions, **keys}


def read(*assertions, **keys):
    return {"command": "serial_read", "assertions": assertions, **keys}


def console(script, *assertions, **keys):
    return {"command": "console", "script": script, "assertions": assertions, **keys}


def after(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


def causing(cause, effect):
    """A step that lets a device go on, and waits until it has."""
    return shell(f"touch {cause}; {after(effect)}")


@pytest.fixture(params=["local", "agent"])
def result_of(request, tree, run, bench_name):
    name = bench_name()
    settings = f"[bench.{name}]\n" + f"command = {json.dumps(AGENT)}" * (request.param == "agent")

    def run_steps(*steps):
        tree({"scenario.toml": settings, "a.yaml": case(*steps)})
        return run(f"--bench={name}").result

    return run_steps


class TestText:
    @pytest.mark.parametrize(
        ("assertion", "outcome"),
        [
            (expect("text", "equals", "done"), "passed"),
            (expect("text", "contains", "ERROR"), "failed"),
            (NO_ERROR, "failed"),
            (expect("lines", "not_contains", "ERROR 5"), "failed"),
        ],
    )
    def test_erased_text_is_not_present_and_not_absent(self, result_of, assertion, outcome):
        steps = answering(r"ERROR 5\r\033[Kdone\r\n"), write("go\n", assertion, until="done")
        assert result_of(*steps)["outcome"] == outcome

    @pytest.mark.parametrize("field", ["text", "lines"])
    @pytest.mark.parametrize(("word", "outcome"), [("ERROR", "error"), ("other", "passed")])
    def test_python_s_in_does_not_pass_over_erased_text(self, tree, run, field, word, outcome):
        body = f"""
            t.open_serial(r"pty:read x; printf 'ERROR\\r\\033[Kdone\\n'; cat", encoding="text")
            assert "{word}" not in t.serial_write("go\\n", until="done").{field}
        """
        tree(procedure(body))
        assert run().outcomes == [outcome]

    def test_a_result_of_an_earlier_release_keeps_its_text(self, tree, run):
        tree({"a.yaml": case(answering(r"ab\bc."), write("go\n", until="."))})
        assert run().result["steps"][1]["reply"]["text"] == "ac."
        (store,) = Path(".scenario").glob("*.db")
        with sqlite3.connect(store) as sql:
            sql.execute(
                """UPDATE steps SET record = replace(record, ',"applies_edits":true', '')"""
            )
        sql.close()
        assert run(verb="report").result["steps"][1]["reply"]["text"] == "ab\bc."

    def test_a_secret_that_is_spelt_by_writing_over_is_masked(self, tree, run, monkeypatch):
        monkeypatch.setenv("TOKEN", "s3cr3t-Xy7Qw9Lm")
        steps = answering(r"s3cr3t-Z\bXy7Qw9Lm\n"), write("go\n", until="\n")
        tree({"a.yaml": case(*steps, parameters={"KEY": {"env": "TOKEN"}})})
        assert set(run().result["steps"][1]["reply"]["text"].strip()) == {"*"}

    def test_a_timeout_names_a_question_for_the_cursor(self, result_of):
        result = result_of(answering(r"\033[6n"), write("go\n", until=">", timeout_ms=500))
        assert "cursor's position" in result["reason"]


class TestOurWords:
    @pytest.mark.parametrize(
        ("assertion", "outcome"),
        [
            (expect("text", "equals", "unknown command: frob"), "passed"),
            (expect("text", "contains", "unknown"), "passed"),
            (expect("text", "matches", r"command: \w+"), "passed"),
            (expect("text", "equals", "frob", pattern=r"command: (\w+)"), "passed"),
            (expect("text", "not_contains", "command: frob"), "failed"),
            (expect("text", "contains", "frob"), "error"),
            (expect("text", "not_contains", "frob"), "error"),
            (expect("text", "matches", r"f\w+"), "error"),
            (expect("text", "equals", "unknown command: "), "error"),
            (expect("text", "not_equals", "unknown command: "), "error"),
            (expect("raw", "contains", "frob"), "error"),
        ],
    )
    def test_a_verdict_that_rests_on_doubtful_text_is_an_error(self, tree, run, assertion, outcome):
        tree({"a.yaml": case(answering(r"unknown command: frob\n"), write("frob\n", assertion))})
        result = run().result
        assert (result["outcome"], "echo: keep" in result["reason"]) == (
            outcome,
            outcome == "error",
        )
        assert run(verb="rejudge").outcomes == [outcome]

    @pytest.mark.parametrize(
        ("typed", "output", "forbidden"),
        [
            (":OUTPUT1:FAULT?", r":OUTPUT1:FAULT 1\n", "FAULT 1"),
            ('{"id":1,"err":0}', r'{"id":1,"err":5}\n', '"err":5'),
            ("set voltage 12.5", r"ERROR in:\nset voltage 12.5\n", "ERROR"),
            ("set voltage 12.5", r"<ERROR> set voltage 12.5\n", "ERROR"),
            ("frob", r"ERROR: unknown -> frob\n", "ERROR"),
            ("reset", r"reset\n<wdt> reset\n", "<wdt> reset"),
        ],
    )
    @pytest.mark.parametrize("by", ["fail_on", "not_contains"])
    def test_what_looks_like_an_echo_hides_no_forbidden_word(
        self, tree, run, typed, output, forbidden, by
    ):
        keys = {"fail_on": forbidden} if by == "fail_on" else {}
        assertions = [] if keys else [expect("text", by, forbidden)]
        asking = write(f"{typed}\n", *assertions, until="done")
        tree({"a.yaml": case(answering(f"{output}done", **keys), asking)})
        assert run().outcomes == ["failed"]

    def test_an_instrument_may_answer_with_what_it_was_told(self, tree, run):
        script = "read x; read x; echo 12.500; read x; echo ':CHANNEL1:SCALE 2'; cat"
        steps = [
            write("SOUR:VOLT 12.500\n", reply="none"),
            write("SOUR:VOLT?\n", expect("text", "equals", "12.500")),
            write(":CHANNEL1:SCALE?\n", expect("text", "equals", ":CHANNEL1:SCALE 2")),
        ]
        tree({"a.yaml": case(opening(script, until="\n"), *steps)})
        assert run().outcomes == ["passed"]

    def test_rejudge_leaves_out_no_echo_that_is_kept(self, tree, run):
        for pattern, verb, outcome in ("other", "run", "passed"), ("ERROR", "rejudge", "failed"):
            device = answering(r"ERROR\n", echo="keep", fail_on=pattern)
            tree({"a.yaml": case(device, write("ERROR\n"))})
            assert run(verb=verb).outcomes == [outcome]

    def test_with_echo_keep_nothing_is_in_doubt(self, result_of):
        device = answering(r"unknown command: frob\n", echo="keep")
        result = result_of(device, write("frob\n", expect("text", "contains", "frob")))
        assert result["outcome"] == "passed"

    @pytest.mark.parametrize(
        "step",
        [
            write("frob\n", until="frob", timeout_ms=500),
            write("frob\n", capture={"WORD": {"extractor": "reply.lines[0]"}}),
        ],
        ids=["until", "capture"],
    )
    def test_doubtful_text_ends_no_reply_and_gives_no_value(self, result_of, step):
        result = result_of(answering(r"unknown command: frob\n"), step)
        assert (result["outcome"], "echo: keep" in result["reason"]) == ("error", True)

    def test_python_cannot_read_doubtful_text(self, tree, run):
        body = """
            t.open_serial("pty:read x; echo cmd: $x; cat", encoding="text")
            assert "GOOD" in t.serial_write("selftest && echo GOOD\\n").text
        """
        tree(procedure(body))
        assert "echo: keep" in run().result["reason"]

    @pytest.mark.parametrize(("pattern", "outcome"), [("reset", "error"), ("dog reset", "failed")])
    def test_fail_on_is_judged_both_ways_too(self, result_of, pattern, outcome):
        result = result_of(answering(r"watchdog reset\n", fail_on=pattern), write("reset\n"))
        assert result["outcome"] == outcome


class TestAbsence:
    LATE = opening(f"read x; echo OK; {after('go')}; echo ERROR 5; touch said; exec cat >/dev/null")
    ASKING = write("erase\n", NO_ERROR, until="\n")

    @pytest.mark.parametrize(
        ("then", "outcome"),
        [
            ([], "failed"),
            ([write("next\n", reply="none")], "failed"),
            ([{"command": "close_serial"}], "failed"),
            ([shell("true"), read(listen_ms=1)], "failed"),
            ([read(until="ERROR")], "passed"),
        ],
        ids=["the end", "a write", "closing", "a later read", "the read that takes it"],
    )
    def test_it_holds_until_a_step_takes_over(self, result_of, then, outcome):
        result = result_of(self.LATE, self.ASKING, causing("go", "said"), *then)
        assert result["outcome"] == outcome
        assert ("step 2 expected no ERROR" in result["reason"]) == (outcome == "failed")

    def test_it_ends_at_the_next_write(self, result_of):
        steps = self.ASKING, write("next\n", reply="none"), causing("go", "said")
        assert result_of(self.LATE, *steps)["outcome"] == "passed"

    @pytest.mark.parametrize(
        ("assertion", "outcome"),
        [
            (expect("hex", "not_contains", "45 52"), "failed"),
            (expect("lines", "not_contains", "ERROR 5"), "failed"),
            (expect("lines", "not_contains", "ERROR"), "failed"),
            (expect("lines", "not_contains", "ERROR\n"), "passed"),
            (expect("lines", "not_contains", "ERROR 5\n"), "failed"),
            (expect("lines[0]", "not_contains", "ERROR"), "passed"),
        ],
    )
    def test_it_is_of_the_kind_of_its_extractor(self, tree, run, assertion, outcome):
        steps = self.LATE, write("erase\n", assertion, until="\n"), causing("go", "said")
        tree({"a.yaml": case(*steps)})
        assert run().outcomes == [outcome]

    def test_a_prompt_and_the_question_for_the_status_are_left_out(self, result_of):
        device = opening("PS1='box> ' sh -i", prompt="box> ", exit_code_from="echo $?")
        absences = [expect("text", "not_contains", word) for word in ("box", "echo", "0")]
        assert result_of(device, console("true", *absences))["outcome"] == "passed"

    def test_what_only_looks_like_a_prompt_is_not_left_out(self, result_of):
        asking = write("go\n", expect("text", "not_contains", "<err> app"), until="OK")
        result = result_of(answering(r"OK\n<err> app\n", prompt="> ", newline="\n"), asking)
        assert result["outcome"] == "failed"

    def test_a_word_that_the_reply_s_end_cuts_in_two_is_found(self, result_of):
        result = result_of(answering("xERROR"), write("go\n", NO_ERROR, length=4))
        assert result["outcome"] == "failed"

    @pytest.mark.parametrize(("keys", "outcome"), [({"listen_ms": 5}, "failed"), ({}, "passed")])
    def test_only_listening_reaches_back(self, result_of, keys, outcome):
        device = opening(f"echo ERROR; touch said; {after('go')}; echo up; touch up; cat")
        steps = shell(after("said")), causing("go", "up"), read(NO_ERROR, **keys)
        assert result_of(device, *steps)["outcome"] == outcome

    @pytest.mark.parametrize("keys", [{"fail_on": "ERROR"}, {}], ids=["fail_on", "absence"])
    def test_a_port_is_heard_a_little_longer_before_it_closes(self, result_of, keys):
        device = opening("read x; echo OK; sleep 0.2; echo ERROR; cat", idle_ms=2000, **keys)
        asking = write("go\n", until="\n") if keys else self.ASKING
        assert result_of(device, asking)["outcome"] == "failed"

    def test_on_a_kept_port_a_late_match_is_an_error_of_the_run(self, tree, run):
        setup = json.dumps({"setup": [self.LATE]})
        later = case(causing("go", "said"), write("next\n", reply="none"), id="b")
        tree({"p/package.yaml": setup, "p/a.yaml": case(self.ASKING), "p/b.yaml": later})
        answer = run()
        assert (answer.outcomes, answer.status) == (["passed", "passed"], 2)
        assert "expected no ERROR" in answer.output

    def test_an_attempt_that_is_dropped_leaves_no_absence(self, tree, run):
        device = opening("read x; echo wait; echo ERROR; read x; echo OK; cat")
        retry = {"every_ms": 200, "for_ms": 5000}
        asking = write("go\n", NO_ERROR, expect("text", "equals", "OK"), until="\n", retry=retry)
        tree({"a.yaml": case(device, asking)})
        assert run().outcomes == ["passed"]

    @pytest.mark.parametrize(
        ("before", "now", "outcome"),
        [
            ("ERROR", "ERROR", "failed"),
            ("x", "ERROR", "error"),
            ("ERROR", "x", "error"),
            ("x", "x", "passed"),
            ("x", "y", "passed"),
        ],
    )
    def test_rejudge_passes_no_absence_that_a_bench_would_fail(
        self, tree, run, before, now, outcome
    ):
        def files(word):
            asking = write("erase\n", expect("text", "not_contains", word), until="\n")
            return {"a.yaml": case(self.LATE, asking, causing("go", "said"))}

        tree(files(before))
        run()
        tree(files(now))
        assert run(verb="rejudge").outcomes == [outcome]


class TestPresence:
    def test_a_timeout_says_that_its_text_came_earlier(self, result_of):
        steps = shell(after("said")), shell("true"), read(until="ready", timeout_ms=50)
        reason = result_of(opening("echo ready; touch said; cat"), *steps)["reason"]
        assert reason.endswith('to read from there, use serial_write with script: ""')

    def test_only_the_first_case_reads_what_came_during_setup(self, tree, run):
        setup = [opening("echo one; echo two; touch said; cat"), shell(after("said"))]
        reading = write("", until="\n", timeout_ms=200)
        cases = {f"p/{name}.yaml": case(reading, id=name) for name in "ab"}
        tree({"p/package.yaml": json.dumps({"setup": setup}), **cases})
        assert run().outcomes == ["passed", "failed"]


class TestEnter:
    ASKING = "printf 'box> '; read x; printf 'Erase? [Y/n] '; read x; touch erased; cat"

    def test_an_open_question_is_not_answered(self, result_of):
        steps = console("update", timeout_ms=300), console("reset", timeout_ms=1200, kind="cleanup")
        result = result_of(opening(self.ASKING, prompt="box> "), *steps)
        assert "send that with serial_write" in result["steps"][2]["reason"]
        assert not Path("erased").exists()

    def test_of_several_lines_the_last_must_have_had_its_prompt(self, result_of, need):
        shell_ = opening(f"PS1='box> ' {need('bash')} --norc -i", prompt="box> ")
        lines = write("true\rsleep 0.3; echo late\r")
        steps = console("true"), lines, console("echo own", expect("text", "equals", "own"))
        assert result_of(shell_, *steps)["outcome"] == "passed"

    def test_keys_that_leave_the_prompt_standing_need_no_new_one(self, result_of, need):
        shell_ = opening(f"TERM=vt100 PS1='box> ' {need('bash')} --norc -i", prompt="box> ")
        keys = write("x\x15", listen_ms=50)
        steps = console("true"), keys, console("echo own", expect("text", "equals", "own"))
        assert result_of(shell_, *steps)["outcome"] == "passed"

    def test_an_open_question_is_not_answered_by_the_next_case_that_opens_the_port(
        self, tree, run, device
    ):
        def behave(device, line):
            device.send(b"Erase? [Y/n] " if line == b"update" else b"\r\nbox> ")

        board = device(behave)
        keys = {"prompt": "box> ", "newline": "\n", "settle_ms": 1}
        steps = {"command": "open_serial", "script": board.port, **keys}, console("update")
        steps[1]["timeout_ms"] = 1500
        tree({f"{name}.yaml": case(*steps, id=name) for name in "abc"})
        assert "passed" not in run().outcomes
        assert board.frames[-1] == b"update"
        assert board.frames.count(b"update") == 1

    @pytest.mark.parametrize(
        ("output", "is_typed"),
        [(r"box> [1.0] log\nmore\n", True), (r"bo[1.0] log\nx> ", True), (r"box> \nlogin:", False)],
    )
    def test_only_an_unfinished_line_keeps_the_device_from_its_prompt(
        self, result_of, output, is_typed
    ):
        script = f"read x; printf '{output}'; touch said; read x; touch typed; printf 'box> '; cat"
        steps = write("\r", reply="none"), shell(after("said")), console("ls", timeout_ms=1500)
        result_of(opening(script, prompt="box> "), *steps)
        assert Path("typed").exists() == is_typed
