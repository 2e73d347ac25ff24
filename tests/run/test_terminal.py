"""A run on a terminal."""

import os
import pty
import select
import signal
import subprocess
from contextlib import contextmanager

from tests.support.rig import SCENARIO, pid_in
from tests.support.writing import case, procedure, shell


@contextmanager
def run_on_terminal():
    ours, theirs = pty.openpty()
    with (
        subprocess.Popen(
            [SCENARIO, "run"],
            env={**os.environ, "TERM": "xterm"},
            preexec_fn=lambda: (signal.signal(signal.SIGHUP, signal.SIG_DFL), os.login_tty(theirs)),
        ) as process,
        open(ours, "r+b", buffering=0) as terminal,
    ):
        os.close(theirs)
        yield process, terminal


def read_until(terminal, text):
    shown = b""
    while text not in shown:
        assert select.select([terminal], [], [], 60)[0]
        shown += terminal.read(65536)
        assert len(shown) < 200_000, "only the progress is drawn"


def test_an_operator_s_prompt_shows_before_it_is_answered(tree):
    tree(procedure("assert input('Tap the phone: ') == 'done'; t.shell('true')"))
    with run_on_terminal() as (process, terminal):
        read_until(terminal, b"Tap the phone: ")
        terminal.write(b"done\n")
        read_until(terminal, b"1 passed")
        assert process.wait() == 0


def test_closing_it_runs_the_cleanup_and_ends_the_run(tree, run):
    cleanup = shell(
        "kill -HUP $$(cut -d' ' -f4 /proc/$$PPID/stat); sleep 0.2; touch cleaned", kind="cleanup"
    )
    root = tree({"a.yaml": case(shell("echo $$$$ > pid; sleep 600"), cleanup)})
    with run_on_terminal() as (process, _):
        pid_in(root / "pid")
    assert (process.returncode, (root / "cleaned").exists()) == (130, True)
    assert run(verb="report").steps == ["error", "passed"]


def test_a_breakpoint_talks_to_the_terminal(tree):
    tree(procedure("answer = 41\nbreakpoint()\nt.shell('true')"))
    with run_on_terminal() as (process, terminal):
        read_until(terminal, b"(Pdb) ")
        terminal.write(b"p answer + 1001\n")
        read_until(terminal, b"1042")
        terminal.write(b"continue\n")
        read_until(terminal, b"1 passed")
        assert process.wait() == 0
