"""Setup and teardown for a package, in whole runs."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.lab import outcomes
from tests.support.rig import AGENT, SCENARIO, echo, eventually, pid_in
from tests.support.writing import ask, case, expect, procedure, shell

# A console that logs each start, and answers a line with the line's own output.
CONSOLE = """
import sys
open("log", "a").write("boot\\n")
print("Firmware 1.7", end="\\n=> ", flush=True)
for line in sys.stdin:
    print(line.strip().removeprefix("echo "), end="\\n=> ", flush=True)
"""
PORT = f"pty:{sys.executable} -IS console.py"
BOOT = [
    {"command": "open_serial", "script": PORT, "prompt": "=> ", "fail_on": ["panic"]},
    {
        "command": "serial_read",
        "capture": {"FIRMWARE": {"extractor": "reply.text", "pattern": r"Firmware (\S+)"}},
    },
]
BOOT_IN_PYTHON = f"""
from scenario import setup, teardown

@setup
def boot(t):
    global word
    word = "down"
    t.open_serial({PORT!r}, prompt="=> ", fail_on=["panic"])
    return {{"FIRMWARE": t.serial_read().text.split()[1]}}

@teardown
def halt(t):
    t.shell("echo $WORD >> log", values={{"WORD": word}})
"""


def note(word, **fields):
    return shell(f"echo {word} >> log", **fields)


def package(setup=(), teardown=()):
    return json.dumps({"setup": setup, "teardown": teardown}, indent=1)


def console(script, expected):
    checks = [expect("text", "equals", expected)]
    return {"command": "console", "script": script, "assertions": checks}


VERSION = console("echo v$FIRMWARE", "v1.7")
BOOTS = {
    "yaml": {"boot/package.yaml": package(BOOT, [note("down")])},
    "python": {"boot/package.py": BOOT_IN_PYTHON},
}


@pytest.fixture
def suite(tree):
    """Write files, and cases given as lists of steps. Gives what reads the log."""

    def write(files={}, **cases):  # noqa: B006
        names = {name.replace("_", "/"): steps for name, steps in cases.items()}
        root = tree({f"{name}.yaml": case(*steps, id=name) for name, steps in names.items()})
        tree({"scenario.toml": "", "console.py": CONSOLE, "log": "", **files})
        return lambda: (root / "log").read_text().split()

    return write


@pytest.mark.parametrize("language", BOOTS)
@pytest.mark.parametrize("settings", ["", f"command = {json.dumps(AGENT)}"], ids=["local", "agent"])
def test_one_boot_serves_the_package_until_a_case_fails(
    suite, run, cli, bench_name, language, settings
):
    name, bad = bench_name(), console("echo no", "yes")
    bare_close = {"command": "close_serial"}
    files = BOOTS[language] | {"scenario.toml": f"[bench.{name}]\n{settings}"}
    log = suite(
        files, boot_a=[VERSION, bare_close], boot_b=[VERSION], boot_c=[bad], boot_d=[VERSION]
    )
    assert cli("check", "--strict").exit_code == 0
    dry = run("--dry-run", f"--bench={name}")
    answer = run(f"--bench={name}")
    assert answer.outcomes == ["passed", "passed", "failed", "passed"]
    assert log() == ["boot", "down", "boot", "down"]
    assert [r["procedure_hash"] for r in dry.results] == [
        r["procedure_hash"] for r in answer.results
    ]
    assert re.search("FIRMWARE.*1.7", cli("report").output)
    assert run(verb="rejudge").outcomes == answer.outcomes
    assert len(log()) == 4


def test_packages_nest_and_each_is_set_up_once_for_each_target(suite, run):
    files = {
        f"{folder}package.yaml": package([note(f"+{name}")], [note(f"-{name}")])
        for name, folder in {"root": "", "p": "p/", "q": "p/q/", "r": "r/"}.items()
    }
    log = suite(files, p_a=[note("a")], p_q_b=[note("b")], p_z=[note("z")], r_c=[note("c")])
    assert run("--target=CCC/a", "--target=CCC/b").status == 0
    assert " ".join(log()) == " ".join(["+root +p a z +q b -q -p +r c -r -root"] * 2)


def test_closing_a_kept_port_by_name_sets_up_again(suite, run):
    closing = {"command": "close_serial", "script": PORT}
    log = suite(BOOTS["yaml"], boot_a=[closing], boot_b=[VERSION])
    assert (run().status, log()) == (0, ["boot", "down", "boot", "down"])


def test_a_process_that_setup_starts_lives_until_the_teardown(suite, run):
    alive = shell("kill -0 $$(cat pid)")
    files = {"p/package.yaml": package([shell("sleep 600 & echo $$! > pid")], [alive])}
    suite(
        files, p_a=[alive], p_b=[alive], z_c=[shell("! grep -s '(sleep) S' /proc/$$(cat pid)/stat")]
    )
    assert run().status == 0


def test_what_was_said_before_a_case_answers_nothing_in_it(suite, run):
    opening = {"command": "open_serial", "script": "loop://"}
    shout = ask("stale", reply="none")
    listen = {
        "command": "serial_read",
        "listen_ms": 50,
        "assertions": [expect("length", "equals", 0)],
    }
    suite({"package.yaml": package([opening, shout])}, a=[listen, shout], b=[listen])
    assert run().outcomes == ["passed", "passed"]


def test_a_crash_between_cases_makes_the_run_an_error(suite, run, device, tree):
    board = device(echo)
    opening = {"command": "open_serial", "script": board.port, "fail_on": ["panic"]}
    files = {"package.yaml": package([opening, note("up")])}
    log = suite(files, a=[note("a")], b=[note("b")])
    between = """
from scenario.run.schedule.work_queue import WorkQueue
take = WorkQueue.take
def after_a_crash(self, name, held):
    if held and open("log").read().endswith("a\\n"):
        print(file=open("crash", "w"))
        input()
    return take(self, name, held)
WorkQueue.take = after_a_crash
from scenario.cli import main
main()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", between, "run"], **pipes) as process:
        eventually((tree({}) / "crash").exists)
        board.send(b"kernel panic\n")
        output, _ = process.communicate("\n")
    assert (process.returncode, log()) == (2, ["up", "a", "up", "b"])
    assert "kernel panic" in output
    again = run(verb="rejudge")
    assert (again.status, again.outcomes) == (2, ["passed", "passed"])


def test_a_setup_that_goes_wrong_is_tried_once_and_torn_down(suite, run):
    unread = shell("false", capture={"ID": {"extractor": "reply.text"}})
    files = {"p/package.yaml": package([note("up"), unread], [note("$ID"), note("down")])}
    log = suite(files, p_a=[note("a")], p_b=[note("b")], q_c=[note("c")])
    answer = run()
    assert (answer.status, answer.outcomes) == (2, ["error", "error", "passed"])
    assert "the setup in p/package.yaml went wrong" in answer.results[1]["reason"]
    assert log() == ["up", "down", "c"]


def test_an_unmet_precondition_of_a_setup_skips_its_cases(suite, run):
    suite({"p/package.yaml": package([shell("false", kind="precondition")])}, p_a=[note("a")])
    assert run().outcomes == ["skipped"]


@pytest.mark.parametrize(
    "files",
    [
        {"package.yaml": package([], [shell("false"), note("down")])},
        {
            "package.py": "import scenario\n@scenario.teardown()\ndef first(t): 1 / 0\n"
            "@scenario.teardown\ndef second(t): t.shell('echo down >> log')"
        },
    ],
    ids=BOOTS,
)
def test_a_fault_in_a_teardown_makes_the_run_an_error(suite, run, cli, files):
    log = suite(files, a=[note("a")])
    answer = run("--junit=j.xml")
    assert (answer.status, answer.outcomes, log()) == (2, ["passed"], ["a", "down"])
    assert "<error" in Path("j.xml").read_text()
    assert run(verb="rejudge").status == 2


@pytest.mark.parametrize("language", BOOTS)
def test_ctrl_c_runs_the_teardown(suite, cli, language):
    log = suite(BOOTS[language], boot_a=[shell("echo $$$$ > pid; sleep 600")])
    with subprocess.Popen([SCENARIO, "run"]) as process:
        pid_in("pid")
        process.send_signal(signal.SIGINT)
    setups = json.loads(cli("report", "--format=json").stdout)["setups"]
    assert (process.returncode, log(), outcomes(setups)) == (130, ["boot", "down"], ["passed"] * 2)


def test_ctrl_c_in_an_inner_setup_tears_down_all_that_was_begun(suite):
    files = {"package.yaml": package([note("+outer")], [note("-outer")])}
    files["p/package.yaml"] = package([shell("echo $$$$ > pid; sleep 600")], [note("-inner")])
    log = suite(files, p_a=[note("a")])
    with subprocess.Popen([SCENARIO, "run"]) as process:
        pid_in("pid")
        process.send_signal(signal.SIGINT)
    assert (process.returncode, log()) == (130, ["+outer", "-inner", "-outer"])


def test_a_thread_of_a_setup_lives_until_the_teardown_and_its_assert_counts(suite, run):
    source = """
import threading, scenario
over = threading.Event()
def watch():
    over.wait()
    assert over is None, "it overheated"
@scenario.setup
def start(t):
    global dog
    (dog := threading.Thread(target=watch)).start()
@scenario.teardown
def stop(t):
    over.set()
    dog.join()
"""
    suite({"package.py": source} | procedure("t.shell('true')"))
    answer = run()
    assert (answer.status, answer.outcomes) == (2, ["passed"])
    assert "it overheated" in answer.output


def test_what_a_setup_s_thread_logs_during_a_case_is_masked(suite, run, monkeypatch):
    monkeypatch.setenv("THE_KEY", "hunter-42")
    source = """
import logging, threading, scenario
def watch(key):
    open("go").read()
    log = logging.Logger("rig")
    log.addHandler(logging.FileHandler("log"))
    log.error(key)
@scenario.setup
def start(t):
    t.shell("mkfifo go")
    threading.Thread(target=watch, args=[t.params["KEY"]]).start()
"""
    files = {"package.py": source, "projects/p.yaml": "parameters: {KEY: {env: THE_KEY}}"}
    log = suite(files, a=[shell("echo > go; until test -s log; do sleep 0.01; done")])
    assert (run("--project=p").outcomes, log()) == (["passed"], ["***"])


def test_a_full_disk_does_not_keep_the_teardown_from_running(suite):
    big = shell("head -c 900000 /dev/urandom")
    log = suite({"package.yaml": package([], [note("one"), note("two")])}, a=[big, big])
    little_room = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh", SCENARIO, "run"]
    assert (subprocess.run(little_room).returncode, log()) == (2, ["one", "two"])


def test_a_setup_s_steps_enter_the_hash_and_its_values_do_not(suite, run, cli, tree):
    read = shell("cat version", capture={"V": {"extractor": "reply.text"}})
    suite({"package.yaml": package([read]), "version": "1"}, a=[note("$V")])
    first = run().result
    tree({"version": "2"})
    second = run().result
    assert (first["parameters"], second["parameters"]) == ({"V": "1"}, {"V": "2"})
    assert first["procedure_hash"] == second["procedure_hash"]
    assert "stale" not in cli("coverage").output
    tree({"package.yaml": package([read, shell("true")])})
    assert "stale" in cli("coverage").output
    assert "needs a bench" in run(verb="rejudge").result["reason"]


def test_judging_again_takes_today_s_expectations_to_the_setup(suite, run, tree):
    suite({"package.yaml": package([shell("echo 1")])}, a=[note("a")])
    run()
    tree({"package.yaml": package([shell("echo 1", expect("text", "equals", 2))])})
    assert "expected 2, actual 1" in run(verb="rejudge").result["reason"]


def test_a_part_of_a_secret_that_setup_captures_stays_secret(suite, cli, tree, monkeypatch):
    monkeypatch.setenv("THE_KEY", "abcXq7Zdefghij")
    cut = shell("echo $KEY", capture={"PART": {"extractor": "reply.text[3:7]"}})
    files = {"package.yaml": package([cut]), "projects/p.yaml": "parameters: {KEY: {env: THE_KEY}}"}
    log = suite(files, a=[shell("echo $PART | tee log; false")])
    shown = cli("run", "--project=p").output + cli("report", "--format=json").output
    assert (log(), "Xq7Z" in shown) == (["Xq7Z"], False)


def test_a_parameter_that_only_a_setup_uses_is_known_and_needed(suite, run):
    log = suite({"package.yaml": package([note("up")], [note("$WORD")])}, a=[note("a")])
    for options in ([], ["--dry-run"]):
        assert "WORD has no value" in run(*options).result["reason"]
    assert (run("--param=WORD=down").status, log()) == (0, ["up", "a", "down"])


FAULTS = {
    "a misspelt key": ("package.yaml", "set_up:\n  - {command: shell, script: x}", 1, "setup?"),
    "a command": ("package.yaml", "setup:\n  - command: shel", 2, "shell?"),
    "a teardown": ("package.yml", "teardown:\n  - {command: console, script: x}", 2, "prompt"),
    "no YAML": ("package.yaml", "setup: [\n", 2, ""),
    "a generator": (
        "package.py",
        "from scenario import setup\n@setup\ndef a(t): yield",
        3,
        "yield",
    ),
    "no argument": (
        "package.py",
        "from scenario import setup\n@setup\ndef a(): pass",
        3,
        "def a(t",
    ),
    "no mark": ("package.py", "from scenario import setup\ndef a(t): pass", 1, "put @setup"),
    "no Python": ("package.py", "@setup\ndef a(t)", 2, ""),
}


@pytest.mark.parametrize(("name", "text", "line", "words"), FAULTS.values(), ids=FAULTS)
def test_check_and_run_report_a_broken_setup(suite, tree, run, cli, name, text, line, words):
    suite({name: text} | procedure("t.shell('true')"))
    checked = cli("check", "pkg")
    assert checked.exit_code == 1
    assert re.search(rf"{name}:{line}\b.*{re.escape(words)}", checked.output)
    assert f"{name}:{line}" in run().result["reason"]


def test_check_knows_which_ports_a_setup_leaves_open(suite, tree, cli):
    suite(BOOTS["yaml"], boot_deep_a=[console("version", "1")])
    assert cli("check").exit_code == 0
    tree({"boot/package.yaml": package([{"command": "open_serial", "script": "loop://"}])})
    assert "the port has no prompt" in cli("check").output


def test_files_of_those_names_that_set_nothing_up_stay_what_they_were(suite, run, cli):
    files = {"p/package.py": "def setup(): 1 / 0", "q/package.yaml": "name: app\nversion: 1"}
    suite(files, package=[note("a")], p_b=[note("b")], q_c=[note("c")])
    assert (cli("check", "--strict").exit_code, run().outcomes) == (0, ["passed"] * 3)


def test_another_bench_takes_the_cases_of_a_setup_that_went_wrong(lab):
    def late(device, line):
        """Wait until the other bench has done all that it can."""
        if line == b"hello":
            eventually(lambda: b"hello" in [frame for each in answered for frame in each])
        device.send(b"broken\n")

    def sound(device, line):
        answered.append([line])
        echo(device, line)

    answered = []
    lab.cases(4)
    (lab.root / "package.yaml").write_text(
        package([ask("hello", expect("text", "contains", "h"), echo="keep")])
    )
    lab.bench("bad", late)
    good = lab.bench("good", sound)
    status, results, _ = lab.run()
    assert (status, {result["bench"] for result in results}) == (0, {good})


def test_the_manual_s_setup_is_sound(tree, cli):
    page = (Path(__file__).parents[3] / "docs/package-setup.md").read_text()
    files = dict(re.findall(r"(?s)```\w+\n# (\S+)\n(.*?)```", page))
    tree(files | {"scenario.toml": ""})
    assert len(files) == 3
    assert cli("check").exit_code == 0
    assert cli("run", "--dry-run", "--param=SERIAL_PORT=loop://").exit_code == 0
