"""No report replaces a file of the suite, and a secret's name is secret everywhere."""

import gzip
import json
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

from scenario.results.record import Attachment
from scenario.run.execute.archives import masked_inside
from scenario.run.execute.masking import Masker
from tests.support.rig import SCENARIO
from tests.support.writing import case, expect, markdown, procedure, shell

SECRET = "s3cr3t-Zq81xKp0vW"
PROJECT = {"projects/x.yaml": "parameters: {TOKEN: {env: MY_TOKEN}}"}
SOURCES = {
    "b.yaml": case(shell(":"), id="b"),
    "pkg/package.md": markdown("Do it."),
    "rig.py": "",
    "scenario.toml": "",
    "tools/verify": "#!/bin/sh\n",
    "flash.bash": "true\n",
    "golden.json": '{"state": "LOCKED"}',
    "tools/trc.xml": '<?xml version="1.0"?>\n<trc_db/>',
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("verb", ["run --junit", "rejudge --html", "report -o", "coverage -o"])
def test_no_report_replaces_a_file_of_the_suite(tree, cli, verb, name):
    root = tree(SOURCES)
    cli("run")
    (root / "link.html").symlink_to(name)
    for path in (name, "link.html"):
        answer = cli(*verb.split(), path)
        assert (answer.exit_code, "would be overwritten" in answer.output) == (2, True)
    assert (root / name).read_text() == SOURCES[name]


def test_a_report_replaces_a_report(tree, cli):
    tree(SOURCES)
    for _ in range(2):
        assert cli("run", "b", "--junit=r.xml", "--html=r.html").exit_code == 0
        for form in ("text", "json", "html"):
            for verb in ("coverage", "report"):
                assert cli(verb, "--format", form, "-o", "last").exit_code == 0


def shows_the_secret(*arguments, program=(SCENARIO, "run", "--junit=out/j", "--html=out/h")):
    """Whether the secret is in anything that a run prints or writes."""
    done = subprocess.run([*program, *arguments], capture_output=True, check=False)
    written = [*Path("out").glob("*"), *Path(".scenario").glob("*")]
    everything = b"".join([done.stdout, done.stderr, *map(Path.read_bytes, written)]).lower()
    assert b"***" in everything or b"${token}" in everything, done
    return any(form.lower().encode() in everything for form in (SECRET, SECRET.encode().hex()))


@pytest.mark.parametrize(
    "call",
    [
        "t.command(s, 'x')",
        "t.command('shell', 'true', **{s: 1})",
        "t.expect('reply.text', s, 'equals')",
        "t.expect(s, 'equals', 'x')",
        "t.measure(s, 1, 'equals', 2, unit=s)",
    ],
)
def test_a_secret_is_masked_in_every_field(tree, monkeypatch, call):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    tree(procedure(f"s = t.params['TOKEN']\nt.shell('true')\n{call}") | PROJECT)
    assert not shows_the_secret("--project=x")


@pytest.mark.parametrize(
    "declaring",
    [
        case(shell("echo $TOKEN"), id="a", parameters={"TOKEN": {"env": "MY_TOKEN"}}),
        "id: a\nvariants:\n  - parameters:\n      'TOKEN':  # ours\n        env: MY_TOKEN\n",
        "id: a\nparameters: {A: b, TOKEN: &token {env: MY_TOKEN}\nvariants: [",
        "id: a\nparameters:\n  A: &a\n    env: >-\n      MY_TOKEN\n  TOKEN: *a\n",
    ],
)
def test_a_case_that_is_not_selected_still_declares_its_secrets(tree, monkeypatch, declaring):
    tree({"scenario.toml": "", "far/a.yaml": declaring, "b.yaml": case(shell("env; false"))})
    monkeypatch.setenv("MY_TOKEN", SECRET)
    assert not shows_the_secret("b")
    monkeypatch.delenv("MY_TOKEN")
    tree({"b.yaml": case(shell("echo $TOKEN; false"))})
    assert not shows_the_secret("b", f"--param=TOKEN={SECRET}", f"--label=TOKEN={SECRET}")


CAPTURING = shell("cat token", capture={"TOKEN": {"extractor": "reply.text"}})
PRINTING = "import os\nos.system('cat token')\nt.shell('cat token; false')"
CAPTURES = {
    "by a step": {"a.yaml": case(CAPTURING, shell("echo $TOKEN; false"))},
    "by a step that fails": {
        "a.yaml": case(CAPTURING | {"assertions": [expect("text", "equals", 1)]})
    },
    "by a setup": {"package.yaml": json.dumps({"setup": [CAPTURING]}), **procedure(PRINTING)},
    "by an earlier case": {"a.yaml": case(CAPTURING), **procedure(PRINTING)},
    "as a script's value": procedure(
        "t.shell('echo $TOKEN; false', values={'TOKEN': open('token').read()})"
    ),
}


@pytest.mark.parametrize("files", CAPTURES.values(), ids=CAPTURES)
def test_a_value_is_secret_once_it_has_a_secret_s_name(tree, files):
    tree({"scenario.toml": "", "token": f"{SECRET}\n", **PROJECT, **files})
    assert not shows_the_secret()
    assert not shows_the_secret(program=(sys.executable, "-m", "pytest", "--scenario", "-s"))


@pytest.mark.parametrize(("text", "runs"), [("{TOKEN: {env: MY_TOKEN}}", False), ("{A: b}", True)])
def test_no_run_starts_while_a_project_s_secrets_cannot_be_read(tree, cli, text, runs):
    root = tree(
        {"projects/x.yaml": f"parameters: {text}\ntarget: a", "a.yaml": case(shell(":>ran"))}
    )
    answer = cli("run")
    assert ((root / "ran").exists(), "x.yaml:2" in answer.output) == (runs, not runs)


def test_a_secret_is_masked_as_bash_quotes_it(need):
    secret = "a b$c!d&e(f)g;h"
    quoted = subprocess.check_output([need("bash"), "-c", 'printf %q "$1"', "-", secret], text=True)
    assert Masker([secret]).text(quoted) == "***"


@pytest.mark.parametrize("option", ["-c", "-cz"])
def test_a_secret_is_masked_in_an_archive_inside_an_archive(tree, option):
    root = tree({"logs/plain": "kept"})
    (root / "logs/old.gz").write_bytes(gzip.compress(f"token {SECRET}.".encode()))
    packed = subprocess.check_output(["tar", option, "logs"])
    masked = masked_inside(Attachment("logs.tar", packed), Masker([SECRET]))
    with tarfile.open(fileobj=BytesIO(masked.data)) as tar:
        plain, old = (tar.extractfile(f"logs/{name}").read() for name in ("plain", "old.gz"))
    assert (plain, gzip.decompress(old)) == (b"kept", b"token " + b"*" * len(SECRET) + b".")
    assert masked_inside(Attachment("logs.tar", packed), Masker(["other-secret"])).data == packed


def test_a_pass_that_does_not_count_settles_no_failure(tree, run):
    tree({"a.yaml": case(shell("[ $WANT = OPEN ]"), parameters={"WANT": "LOCKED"})})
    assert [run().outcomes, run("--param=WANT=OPEN").outcomes] == [["failed"], ["passed"]]
    assert run("--failed").outcomes == ["failed"]
