"""From TE's log to a stored run."""

import bz2
import gzip
import lzma
import os
import pty
import random
import re
import shutil
import subprocess
import sys
import tracemalloc
from collections import Counter
from contextlib import suppress
from itertools import chain, repeat

import pytest

from scenario.te.log import LogReader

INGEST = [sys.executable, "-m", "scenario", "ingest"]


def outcomes(results):
    return Counter((result["capability"], result["outcome"]) for result in results)


def test_each_iteration_is_a_result(demo):
    answer = demo.ingest("--target=CCC/apple", "--label=build=17")
    assert (answer.exit_code, answer.stdout) == (
        1,
        "run 1: 2 passed, 5 failed, 4 skipped, 1 known\n",
    )
    run = demo.ask("report")
    assert outcomes(run["results"]) == {
        ("demo/deep", "skipped"): 4,
        ("demo/novals", "failed"): 1,
        ("other/vals", "failed"): 4,
        ("demo/set_mtu", "passed"): 2,
        ("demo/set_mtu", "known"): 1,
    }
    assert (run["labels"], run["faults"]) == ({"linux": "", "build": "17"}, [])
    assert run["started"] == "2027-01-02T09:50:40.929+00:00"
    first, _, known = demo.results("set_mtu")
    assert (first["target"], first["combination"]) == ("CCC/apple", {"mtu": "1500"})
    assert (first["artifacts"], first["elapsed_ms"]) == (["Received 1500 bytes"], 12)
    assert (known["known"], known["verdicts"]) == ("BUG-12", ["Frame was not received"])
    assert known["reason"] == "step 2.1 (One of `mtu` bytes arrives.): Frame was not received"
    assert [step["outcome"] for step in known["steps"]] == [
        *("passed", "passed", "failed"),
        *["not_run"] * 3,
    ]
    assert demo.results("novals")[0]["reason"].startswith("before the first step: Expression")


def test_logged_steps_lie_on_the_markdown_s_at_every_depth(demo):
    demo.ingest()
    steps = demo.results("deep")[3]["steps"]
    lines = (demo.root / "demo/package.md").read_text("utf-8").splitlines()
    assert len(steps) == 13
    assert all(lines[step["described"]["line"] - 1].endswith(step["step"]) for step in steps)
    assert (steps[3]["step"], len(steps[3]["parents"])) == ("One.a.i.x", 3)
    assert steps[8]["logged"] == "Two \u2013 naïve."


def test_each_way_to_end(endings):
    answer = endings.ingest()
    told = {r["combination"]["how"]: (r["outcome"], r["reason"]) for r in endings.results("ends")}
    died = "error", "step 2 (End as `how` says.): TE says FAILED: Test application died"
    assert told == {
        "abort": died,
        "kill": died,
        "fail": ("failed", "step 2 (End as `how` says.): The link is down"),
        "skip": ("error", "TRC did not expect it to be skipped: No such card"),
        "cleanup": ("failed", "in the cleanup: The link stays up"),
        "well": ("passed", ""),
    }
    assert "prologues and epilogues: 1\n  net/prologue (1 iteration)\n" in answer.stdout
    assert "no markdown describes: 1\n  net/extra (1 iteration)\n" in answer.stdout
    run = endings.ask("report")
    assert run["labels"] == {"linux": "", "kernel": "6.1", "driver": "virtio"}
    assert (run["faults"], len(run["results"])) == ([], 10)


def test_the_example_suite_as_generated_and_run_with_no_agent(te_suite):
    usecases = te_suite("usecases")
    assert usecases.ingest().stdout == "run 1: 4 failed, 3 skipped\n"
    reason = usecases.results("link_state")[0]["reason"]
    assert re.match(r"step 1.1 \(Take `interface` down.*CS-ENOENT", reason)
    rows = usecases.ask("coverage")["capabilities"]
    assert [row["targets"]["*"]["state"] for row in rows] == [
        *("not_implemented", "failed", "failed", "not_implemented")
    ]


def test_loops_values_and_a_step_that_is_there_twice(endings):
    endings.ingest()
    passed, _, renamed = endings.results("ping")
    laid = [
        (step["described"]["line"], step["attempts"], step["outcome"]) for step in passed["steps"]
    ]
    assert laid == [
        *((17, 1, "passed"), (18, 1, "passed"), (19, 3, "passed"), (20, 3, "passed")),
        *((22, 1, "passed"), (21, 1, "not_run")),
    ]
    assert (renamed["known"], renamed["reason"]) == ("BUG-7", "step 2.2 (Await its echo.): No echo")


def test_a_failure_is_known_only_if_trc_said_so(demo):
    without_trc = re.sub(r' err="[^"]*"|<br/>Obtained result is:.*(?=</msg>)', "", demo.text)
    demo.ingest(text=without_trc)
    assert {result["outcome"] for result in demo.results()} == {"passed", "failed", "skipped"}


@pytest.mark.parametrize("status", ["KILLED", "CORED", "FAKED", "INCOMPLETE", "NEW"])
def test_other_outcomes_never_pass(demo, status):
    demo.ingest(text=demo.text.replace('result="PASSED"', f'result="{status}"'))
    assert [result["outcome"] for result in demo.results("set_mtu")] == ["error", "error", "known"]


def only_passes(text):
    text = re.sub(r'(?s)<test [^>]*result="(?!PASSED)[^>]*>.*?</test>', "", text)
    return text.replace('result="FAILED" err="Test application died"', 'result="PASSED"')


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (r'(net/prologue" hash="\w+") result="PASSED"', r'\1 result="FAILED"', "net/prologue: "),
        ('"net" result="PASSED"', '"net" result="FAILED" err="It broke"', "ts/net: It broke"),
        ('"ts" result="PASSED"', '"ts" result="INCOMPLETE"', "the Tester did not finish ts"),
    ],
)
def test_trouble_outside_the_tests_makes_the_run_an_error(endings, old, new, fault):
    assert endings.ingest(text=only_passes(endings.text)).exit_code == 0
    answer = endings.ingest(text=re.sub(old, new, only_passes(endings.text)))
    assert answer.exit_code == 2
    assert fault in answer.stdout
    assert endings.ask("report")["outcome"] == "error"


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_the_same_log_twice_is_one_run_however_it_is_packed(demo, cli, compress):
    demo.ingest("--target=CCC/aple")
    (demo.root / "packed").write_bytes(compress(demo.text.encode()))
    assert "ingested before, as run 1" in cli("ingest", "packed", "--target=CCC/apple").stdout
    demo.ingest("--label=a=b")
    (run,) = demo.ask("history")["runs"]
    assert run["labels"] == {"linux": "", "a": "b"}
    assert {result["target"] for result in demo.results()} == {"CCC/apple"}


@pytest.mark.parametrize("seed", range(8))
def test_a_log_cut_anywhere_keeps_its_finished_tests_and_is_an_error(demo, seed):
    text = demo.text[: random.Random(seed).randrange(200, len(demo.text) - 5)]
    demo.ingest()
    whole, finished = demo.results(), text.count("</test>")
    assert demo.ingest(text=text).exit_code == 2
    run = demo.ask("report")
    assert (run["outcome"], run["results"][:finished]) == ("error", whole[:finished])
    assert [result["outcome"] for result in run["results"][finished:]] in ([], ["error"])


def test_a_compressed_log_that_is_cut_off_keeps_what_it_has(demo, cli):
    (demo.root / "cut.gz").write_bytes(gzip.compress(demo.text.encode())[:-300])
    assert cli("ingest", "cut.gz").exit_code == 2
    assert outcomes(demo.results())["demo/set_mtu", "passed"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not the XML of a TE log"),
        ("\x01\x00raw", "rgt-proc-raw-log"),
        ("<testsuites/>", "not the XML of a TE log"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "log.xml">]><log_report>&x;</log_report>', "DOCTYPE"),
    ],
)
def test_what_is_no_log_is_refused_and_stores_no_run(demo, cli, text, message):
    answer = demo.ingest(text=text)
    assert answer.exit_code == 2
    assert re.search(f"log.xml:1.*{message}", answer.stderr)
    assert "no run yet" in cli("report").stderr


@pytest.mark.parametrize("where", ["above", "within"])
def test_the_root_need_not_be_the_top_of_te_s_suite(demo, cli, where):
    shutil.copytree(demo.root, demo.root / "repository/tests", ignore=lambda *_: ["scenario.toml"])
    root = demo.root / {"above": "repository", "within": "repository/tests/demo"}[where]
    (root / "scenario.toml").write_text('root = "."')
    demo.ingest("-t", root)
    name = {"above": "tests/demo/set_mtu", "within": "set_mtu"}[where]
    assert outcomes(demo.ask("report", "-t", root)["results"])[name, "passed"] == 2


def test_history_shows_what_changed_in_the_c(demo, cli):
    demo.ingest()
    demo.edit("demo/set_mtu.c", "mtu > 9000", "mtu > 9216")
    demo.ingest(text=demo.text + "\n")
    assert re.search(r"- +if \(mtu > 9000\)\n +\+ +if", cli("history", "demo/set_mtu").output)


@pytest.mark.parametrize("form", ["text", "junit", "html"])
def test_every_report_shows_the_run(demo, cli, form):
    demo.ingest()
    assert "Frame was not received" in cli("report", "--format", form).output


def test_a_log_may_come_through_a_pipe(demo):
    piped = subprocess.run([*INGEST, "-"], input=gzip.compress(demo.text.encode()))
    assert (piped.returncode, len(demo.results())) == (1, 12)


def test_a_terminal_shows_progress(demo):
    (demo.root / "log.gz").write_bytes(gzip.compress(demo.text.encode()))
    ours, theirs = pty.openpty()
    shown, environment = b"", {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen([*INGEST, "log.gz"], stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(65536):
                shown += chunk
    assert re.search(rb"reading.*100%", shown)
    assert len(demo.results()) == 12


def facts(pieces):
    reader = LogReader()
    read = [(i.path, i.steps, i.parameters, i.ended_at, i.key) for i in reader.read(pieces)]
    return read, reader.tags, reader.cut, reader.started, reader.finished


@pytest.mark.parametrize("size", [1, 7, 331])
def test_the_size_of_the_pieces_makes_no_difference(endings, size):
    data = endings.text.encode()
    assert facts(data[at : at + size] for at in range(0, len(data), size)) == facts([data])


@pytest.mark.parametrize("seed", range(6))
def test_a_mangled_log_gives_a_status_and_no_traceback(endings, cli, seed):
    chance, parts = random.Random(seed), re.split(r'("[^"<>]*"|\n)', endings.text)
    odd = ['""', '"nan"', '"../.."', '"/"', '"&lt;0x00&gt;"', '"Step"', '"TRC tags"', '"1e999"']
    for at in chance.sample(range(9, len(parts), 2), 400):
        parts[at] = (
            chance.choice(odd) if parts[at] != "\n" else chance.choice(["<test/>", "<meta/>"])
        )
    assert endings.ingest(text="".join(parts)).exit_code in (1, 2)
    assert [cli(verb).exit_code for verb in ("report", "coverage")] == [0, 0]


def test_memory_does_not_grow_with_the_rounds_of_one_test():
    def peak(rounds):
        step = b'<msg user="SubStep">Round %d.</msg><msg user="Self">' + b"x" * 200 + b"</msg>"
        pieces = (b"".join(step % (n * 100 + m) for m in range(100)) for n in range(rounds))
        opening = b'<log_report><test name="t" result="PASSED"><logs>'
        tracemalloc.start()
        try:
            (iteration,) = LogReader().read(chain([opening], pieces, [b"</logs></test>"]))
            assert len(iteration.steps) + sum(iteration.repeats.values()) == rounds * 100
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(200) < 1.5 * peak(20)


def test_endless_nesting_is_damage():
    reader = LogReader()
    assert not list(reader.read(chain([b"<log_report>"], repeat(b"<pkg>" * 1000, 5))))
    assert reader.cut
