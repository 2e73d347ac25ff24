import ntpath
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from scenario.core import files
from tests.support.samples import markdown

CASE = "id: a\ntitle: Tick ✓\nvariants: [{steps: [{command: shell, script: 'echo ✓; true'}]}]"
SUITE = {
    "a.yaml": CASE,
    "pkg/package.md": markdown([(1, "Open ✓.")]),
    "pkg/foo.c": 'int main(void)\n{\n    TEST_STEP("Shut ✗.");\n}\n',
    "pkg/✓.c": "int main(void) {}",
}
CALLS = {
    "run a --junit run.xml": 0,
    "run a --html /dev/stdout": 0,
    "check": 1,
    "show pkg/foo": 0,
    "import": 0,
    "sync --diff": 0,
    "sync": 0,
    "--help": 0,
}


def scenario(call, environment=None, **streams):
    command = [sys.executable, "-m", "scenario", *call.split()]
    return subprocess.run(command, env={**os.environ, **(environment or {})}, **streams)


def assert_the_work_is_done():
    assert "Open" in Path("pkg/foo.c").read_text("utf-8")
    assert "<testcase" in Path("run.xml").read_text("utf-8")


def test_a_reader_that_left_changes_nothing(tree):
    tree(SUITE)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert {
            call: scenario(call, stdout=pipe, stderr=pipe).returncode for call in CALLS
        } == CALLS
    assert_the_work_is_done()


def test_a_character_that_cannot_be_shown_is_escaped(tree):
    tree(SUITE)
    done = {c: scenario(c, {"PYTHONIOENCODING": "cp1252"}, capture_output=True) for c in CALLS}
    assert {call: one.returncode for call, one in done.items()} == CALLS
    assert rb'step "Open \u2713." differs' in done["check"].stdout
    assert_the_work_is_done()


def test_output_that_is_lost_fails_only_a_verb_with_no_other_product(tree):
    tree(SUITE)
    calls = {"sync --diff": 2, "sync": 0, "run a --junit run.xml": 0, "report": 2}
    with open("/dev/full", "wb") as full:
        done = {call: scenario(call, stdout=full, stderr=subprocess.PIPE) for call in calls}
    assert {call: one.returncode for call, one in done.items()} == calls
    assert all(b"cannot write the output: No space" in one.stderr for one in done.values())
    assert_the_work_is_done()


def test_no_streams_at_all(tree):
    tree(SUITE)
    assert scenario("sync", preexec_fn=lambda: (os.close(1), os.close(2))).returncode == 0
    assert "Open" in Path("pkg/foo.c").read_text("utf-8")


def test_a_pipe_that_does_not_block_loses_nothing(tree):
    tree({"pkg/package.md": markdown([(1, f"Step {n} {'.' * 200}") for n in range(2000)])})
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    command = [sys.executable, "-m", "scenario", "show", "pkg/foo"]
    with subprocess.Popen(command, stdout=writer) as shown, open(reader, "rb") as pipe:
        os.close(writer)
        assert pipe.read().count(b"." * 200) == 2000
    assert shown.returncode == 0


def test_arguments_are_not_expanded_on_windows(tree):
    tree(SUITE)
    as_windows = (
        "import click.core, os, types; from scenario.__main__ import start;"
        "click.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'}); start()"
    )
    command = [sys.executable, "-c", as_windows, "check", "pw$PATH"]
    assert b"is named pw$PATH" in subprocess.run(command, capture_output=True).stderr


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        (r"C:\work\ts\a.c", "ts/a.c"),
        (r"D:\ts\a.c", "D:/ts/a.c"),
        (r"\\host\ts\a.c", "//host/ts/a.c"),
    ],
)
def test_paths_on_windows(monkeypatch, path, shown):
    windows = SimpleNamespace(relpath=lambda path: ntpath.relpath(path, r"C:\work"))
    monkeypatch.setattr(files, "os", SimpleNamespace(path=windows, sep=ntpath.sep))
    monkeypatch.setattr(files, "Path", PureWindowsPath)
    assert files.shown(PureWindowsPath(path)) == shown
