"""TRC as the judge of a log, and package.xml as the measure of how much of a test has run."""

import itertools
import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.packages import package_xml

OUTCOMES = {
    "trc/pass_ok": ("passed", "", "passed"),
    "trc/pass_known": ("known", "BUG-7", "known"),
    "trc/pass_new": ("failed", "", "failed"),
    "trc/fail_known": ("known", "BUG-12", "known"),
    "trc/fail_new": ("failed", "", "failed"),
    "trc/fixed": ("passed", "", "passed"),
    "trc/skip_ok": ("skipped", "", "skipped"),
    "trc/skip_new": ("error", "", "error"),
    **dict.fromkeys(
        ("args/one_of_three", "args/paired", "args/env_ref", "names/unnamed"),
        ("passed", "", "passed"),
    ),
}


@pytest.fixture
def trc(te_suite):
    return te_suite("trc")


def test_each_way_in_which_trc_judges(trc):
    assert trc.ingest().exit_code == 1
    states = {r["capability"]: r["targets"]["*"] for r in trc.ask("coverage")["capabilities"]}
    assert {
        one["capability"]: (one["outcome"], one["known"], states[one["capability"]]["state"])
        for one in trc.results()
    } == OUTCOMES
    assert states["trc/fixed"]["note"].startswith("BUG-13 seems fixed")


def test_coverage_says_how_much_ran_and_may_demand_it_all(trc, cli):
    trc.ingest()
    assert "passed, 1 of 3 iterations" in cli("coverage").output
    assert "1 of 3 iterations" in cli("coverage", "--format=html").output
    cell = trc.cell("args/one_of_three", "--all-iterations")
    # The run's `!JUMBO` has left out 9000.
    assert (cell["state"], cell["reason"]) == ("never_run", "TE has not run mtu=576")


def test_an_environment_is_demanded_by_the_name_of_its_variable(trc):
    trc.ingest(text=trc.text.replace('value="VAR.env.pair"', 'value="VAR.env.other"'))
    assert trc.cell("args/env_ref")["reason"] == "TE has not run env=env-pair"


C = 'int main(void)\n{\n    TEST_START;\n    if (a) TEST_STEP("Do it.");\n    f();\n}\n'
MTU = '<arg name="mtu"><value>576</value><value>1500</value><value reqs="BIG">9000</value></arg>'
UNEXPECTED = ' err="Unexpected test result"'
FILTERED = '<msg entity="Tester" user="Requirements">Skipped because of expression: !X</msg>'


def iteration(status="PASSED", expected="", err="", messages=None, verdict="", **parameters):
    """Write a `<test>` as TE does."""
    params = "".join(f'<param name="{name}" value="{text}"/>' for name, text in parameters.items())
    verdicts = f"<verdicts><verdict>{verdict}</verdict></verdicts>" if verdict else ""
    logs = '<msg level="RING" entity="t" user="Step">Do it.</msg>' if messages is None else messages
    if expected:
        closing = f"<br/>Obtained result is:<br/><br/>Expected results are: default<br/>{expected}"
        logs += f'<msg level="RING" entity="Tester" user="Run">{closing}</msg>'
    meta = f"<meta>{verdicts}<params>{params}</params></meta>"
    return f'<test tin="0" name="t" result="{status}"{err}>{meta}<logs>{logs}</logs></test>'


class Lab:
    """A suite of one test, `t`."""

    def __init__(self, tree, cli):
        self._tree, self._cli, self._times = tree, cli, itertools.count(1_800_000_000)

    def write(self, *runs, code=C, **listed):
        values = (
            f"- `{name}`: A value\n" + "".join(f"  - `{text}`\n" for text in texts)
            for name, texts in listed.items()
        )
        parameters = f"Parameters:\n\n{''.join(values)}\n" if listed else ""
        markdown = f"# p: P\n\n## t: T\n\nIt works.\n\n{parameters}Steps:\n\n1. Do it.\n"
        xml = package_xml("".join(f'<run><script name="t"/>{own}</run>' for own in runs))
        top = package_xml('<run><package name="p"/></run>')
        files = {"package.xml": top, "p/package.xml": xml, "p/package.md": markdown, "p/t.c": code}
        self._tree({"scenario.toml": "", **files})

    def ingest(self, *iterations, expression=""):
        opening = f'<msg entity="Tester" user="Target Requirements" ts_val="{next(self._times)}">'
        tests = f'<pkg name="ts"><pkg name="p">{"".join(iterations)}</pkg></pkg>'
        log = f"<log_report><logs>{opening}{expression}</msg></logs>{tests}</log_report>"
        self._tree({"log.xml": log})
        return self._cli("ingest", "log.xml").exit_code

    def cell(self, *options):
        (row,) = json.loads(self._cli("coverage", "--format=json", *options).stdout)["capabilities"]
        return row["targets"]["*"]

    def state(self, *options):
        cell = self.cell(*options)
        return cell["state"], cell["iterations"]["ran"]


@pytest.fixture
def lab(tree, cli):
    return Lab(tree, cli)


@pytest.mark.parametrize(
    ("third", "expression", "state"),
    [
        ("", "", "never_run"),
        ("", "!BIG", "passed"),
        ("", "!OTHER", "never_run"),
        (iteration("SKIPPED", "PASSED", UNEXPECTED, FILTERED, mtu=9000), "", "passed"),
        (iteration("SKIPPED", "SKIPPED", mtu=9000), "", "passed"),
        (iteration("SKIPPED", "PASSED", UNEXPECTED, mtu=9000), "", "error"),
        (iteration("SKIPPED", "UNSPEC", UNEXPECTED, mtu=9000), "", "error"),
        (iteration("SKIPPED", mtu=9000), "", "skipped"),
    ],
)
def test_what_is_left_out_on_purpose_neither_covers_nor_blocks(lab, third, expression, state):
    lab.write(MTU, mtu=(576, 1500, 9000))
    status = lab.ingest(iteration(mtu=576), iteration(mtu=1500), third, expression=expression)
    assert (lab.cell()["state"], status) == (state, 2 if state == "error" else 0)


def test_an_expected_skip_does_not_excuse_another_iteration_of_its_combination(lab):
    lab.write(MTU + '<arg name="up" type="boolean"/>', mtu=(576, 1500))
    skips = [iteration("SKIPPED", "SKIPPED", mtu=576, up=up) for up in ("FALSE", "TRUE")]
    lab.ingest(iteration(mtu=1500, up="TRUE"), skips[0])
    assert lab.state() == ("never_run", 1)
    lab.ingest(skips[1])
    assert lab.state() == ("passed", 1)


def test_a_filter_does_not_hide_an_earlier_failure(lab):
    lab.write(MTU)
    lab.ingest(iteration("FAILED", mtu=9000))
    lab.ingest(
        iteration(mtu=576), iteration("SKIPPED", messages=FILTERED, mtu=9000), expression="!BIG"
    )
    assert lab.state() == ("failed", 2)


def test_a_failure_stands_for_as_long_as_package_xml_has_its_iteration(lab):
    lab.write(MTU)
    lab.ingest(iteration("FAILED", mtu=9000))
    lab.ingest(iteration(mtu=576))
    lab.write(MTU, '<arg name="other" value="1"/>')
    assert lab.state() == ("failed", 2)
    lab.write(MTU.replace("9000", "9001"))
    assert lab.state() == ("passed", 1)


def test_only_a_run_of_both_answers_the_failure_of_one_of_two_equal_iterations(lab):
    lab.write("", "")
    lab.ingest(iteration())
    assert (lab.state(), lab.state("--all-iterations")) == (("passed", 1), ("never_run", 1))
    lab.ingest(iteration(), iteration("FAILED"))
    lab.ingest(iteration())
    assert lab.cell()["state"] == "flaky"
    lab.ingest(iteration(), iteration())
    assert lab.state("--all-iterations") == ("passed", 2)


def test_all_iterations_takes_none_for_a_part_of_another(lab):
    lab.write('<arg name="m" value="1"/>', '<arg name="m" value="1"/><arg name="n" value="5"/>')
    lab.ingest(iteration(m=1, n=5))
    assert lab.cell("--all-iterations")["reason"] == "TE has not run m=1"


def test_a_combination_is_not_covered_by_an_iteration_that_is_gone(lab):
    pairs = '<arg name="m" list=""><value>1</value><value>2</value></arg><arg name="n" list="">'
    lab.write(pairs + "<value>a</value><value>new</value></arg>", m=(1, 2))
    lab.ingest(iteration(m=1, n="a"), iteration(m=2, n="b"))
    assert lab.cell()["reason"] == "TE has not run m=2"


def test_a_verdict_fails_a_pass_that_trc_does_not_know_but_not_one_without_trc(lab):
    lab.write("")
    assert lab.ingest(iteration(expected="UNSPEC", err=UNEXPECTED, verdict="Late")) == 1
    assert lab.ingest(iteration(expected="UNSPEC", err=UNEXPECTED)) == 0
    assert lab.ingest(iteration(verdict="Late")) == 0


def test_a_pass_that_logged_no_step_covers_nothing(lab):
    lab.write(MTU)
    lab.ingest(iteration(messages="", mtu=576))
    assert lab.cell()["reason"] == "it passed without logging any of its steps"
    lab.ingest(iteration(messages="", mtu=576), iteration(mtu=1500))
    assert lab.state() == ("passed", 2)


@pytest.mark.parametrize(
    ("sending", "logged", "state"),
    [
        ("", ["Do it.", "Send a", "End."], "passed"),
        ("", ["Do it.", "Send a", "Send b", "End."], "stale"),
        ("", ["Do it.", "Send a probe", "Send a", "End."], "passed"),  # the library's
        ("if (a)", ["Send a", "Do it.", "End."], "stale"),
        ("while (a)", ["Do it.", "Send a", "Send b", "End."], "passed"),
        ("while (a)", ["Do it.", "Send a", "End.", "Send b"], "stale"),
        ("EACH(a)", ["Do it.", "Send a", "Send b", "End."], "passed"),
        ("again: if (b) goto again;", ["Do it.", "Send a", "Send b", "End."], "passed"),
    ],
)
def test_a_step_with_a_conversion_absorbs_no_dropped_step(lab, tree, sending, logged, state):
    more = f'probe(); {sending} {{ TEST_STEP("Send %s", a); }} TEST_STEP("End.");'
    lab.write("", code=C.replace("if (a) ", "").replace("f();", more))
    markdown = Path("p/package.md").read_text() + "2. Send %s\n3. End.\n"
    tree({"p/package.md": markdown, "lib.c": 'void probe(void) { TEST_STEP("Send a probe"); }'})
    lab.ingest(iteration(messages="".join(f'<msg user="Step">{text}</msg>' for text in logged)))
    assert lab.cell()["state"] == state


def test_a_pass_of_an_iteration_that_is_gone_covers_nothing(lab):
    lab.write(MTU)
    lab.ingest(iteration(mtu=576))
    lab.write(MTU.replace("576", "1280"))
    assert lab.state() == ("stale", 0)


def test_a_change_of_an_included_file_makes_a_pass_stale(lab, tree):
    tree({"p/common.h": '#include "../lib/limits.h"\n', "lib/limits.h": "#define MOST 1\n"})
    lab.write("", code='#include "te_config.h"\n#include "common.h"\n' + C)
    lab.ingest(iteration())
    assert lab.state() == ("passed", 1)
    tree({"lib/limits.h": "#define MOST 2\n"})
    assert lab.cell()["reason"] == "lib/limits.h has changed since the ingest"


def test_runs_of_one_name_are_told_apart_by_their_arguments_or_else_count_for_none(lab, tree, cli):
    lab.write("")
    run = '<run name="t"><script name="{}"/><arg name="a">{}<value>3</value></arg></run>'.format
    runs = run("t", "<value>1</value>") + run("other", "<value>2</value>")
    tree({"p/other.c": C, "p/package.xml": package_xml(runs)})
    lab.ingest(iteration(a=1), iteration(a=2), iteration(a=3))
    results = json.loads(cli("report", "--format=json").stdout)["results"]
    assert [(one["capability"], one["source"]["path"]) for one in results[:2]] == [
        ("p/t", "p/t.c"),
        ("p/other", "p/other.c"),
    ]
    assert lab.state("--all-iterations") == ("stale", 1)


def test_equal_iterations_each_count_and_have_their_own_names_in_junit(lab, cli):
    lab.write(MTU, MTU)
    lab.ingest(*[iteration(mtu=576)] * 3)
    assert lab.cell()["iterations"] == {"ran": 2, "total": 6}
    junit = ElementTree.fromstring(cli("report", "--format=junit").stdout)
    assert len({case.get("name") for case in junit.iter("testcase")}) == 3


def test_a_message_past_the_limit_cuts_the_log(lab, monkeypatch, cli):
    monkeypatch.setattr("scenario.te.log._MAX_MESSAGE", 2**17)
    lab.write("")
    assert lab.ingest(iteration(), iteration(messages=f"<msg>{'a' * 2**19}</msg>")) == 2
    assert "a message is over" in cli("report").output


@pytest.mark.parametrize("seed", range(15))
def test_a_test_is_covered_just_when_each_listed_value_has_passed_as_it_is_combined(lab, seed):
    dice = random.Random(seed)
    runs, planned = [], []
    for _ in range(dice.randint(1, 2)):
        values = {name: dice.sample("123", 2) for name in dice.sample("abc", dice.randint(1, 3))}
        in_list = ' list=""' * dice.randint(0, 1)
        runs.append(
            "".join(
                f'<arg name="{name}"{in_list}><value>{one}</value><value>{other}</value></arg>'
                for name, (one, other) in values.items()
            )
        )
        rounds = (
            zip(*values.values(), strict=True) if in_list else itertools.product(*values.values())
        )
        planned += (dict(zip(values, one, strict=True)) for one in rounds)
    listed = {name: dice.sample("123", dice.randint(1, 3)) for name in dice.sample("abc", 2)}
    lab.write(*runs, **listed)
    passed = []
    for parameters in dice.sample(planned, len(planned)):
        passed.append(parameters)
        lab.ingest(*(iteration(**one) for one in passed))
        demanded = [{(n, v) for n, v in one.items() if v in listed.get(n, ())} for one in planned]
        is_covered = all(any(one <= other.items() for other in passed) for one in demanded)
        assert lab.state() == ("passed" if is_covered else "never_run", len(passed))
