"""The example suite, on its simulator."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

SUITES = Path(__file__).parents[2] / "suites"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    for name in ("digital_key", "projects"):
        shutil.copytree(SUITES / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PAIRING_CODE", raising=False)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pytest.fixture
def run(cli):
    def run(*arguments, fault=""):
        port = ["--param", f"SERIAL_PORT=pty:python3 digital_key/simulator.py --fault {fault}"]
        done = cli("run", "--format=json", *arguments, *port * bool(fault))
        return done.exit_code, json.loads(done.stdout)["results"]

    return run


def test_it_agrees_with_its_markdown(cli):
    done = cli("check", "--strict")
    assert (done.exit_code, done.output) == (0, "ok: 5 tests checked, 0 pending\n")


def test_every_family_passes(run):
    status, results = run("digital_key", "--project=roadster")
    passed = {result["target"] for result in results if result["outcome"] == "passed"}
    assert status == 0
    assert {target.split("/")[0] for target in passed} == {"CCC", "ICCE", "ICCOA", "COT"}
    others = {(r["target"], r["outcome"], r["reason"][:10]) for r in results if r["reason"]}
    assert others == {("COT/google", "skipped", "no variant")}


@pytest.mark.parametrize(
    ("suite", "capabilities"),
    [
        ("smoke", {"enrol", "unlock", "tc.identify"}),
        ("regression", {"enrol", "unlock", "authenticate", "revoke"}),
    ],
)
def test_each_suite_passes_for_the_other_project(run, suite, capabilities):
    status, results = run("--suite", suite, "--project=van")
    assert (status, {result["outcome"] for result in results}) == (0, {"passed"})
    assert {result["capability"].removeprefix("digital_key/") for result in results} == capabilities


@pytest.mark.parametrize(
    ("fault", "test", "step", "expected", "actual"),
    [
        ("refuse", "enrol", "Enrol the key with the pairing code.", "0x00", "62"),
        ("hesitate", "enrol", "Wait until the key in that slot is active.", "ACTIVE", "PENDING"),
        ("remember", "revoke", "Check that the revoked key is refused.", "0x63", "00"),
        ("corrupt", "revoke", "Revoke one key.", "0xce", "31"),
    ],
)
def test_a_fault_is_named(cli, fault, test, step, expected, actual):
    port = f"SERIAL_PORT=pty:python3 digital_key/simulator.py --fault {fault}"
    done = cli("run", f"digital_key/{test}", "--project=van", "-x", "--param", port)
    assert done.exit_code == 1
    assert step in done.output
    assert f"expected {expected}, actual {actual}" in done.output


@pytest.mark.parametrize(
    ("fault", "outcome"), [("stutter", "passed"), ("silent", "failed"), ("unplug", "error")]
)
def test_a_fault_of_the_line(run, fault, outcome):
    _, [result] = run("digital_key/enrol", "--project=van", "--target=CCC/google", fault=fault)
    assert result["outcome"] == outcome


@pytest.mark.parametrize(
    ("target", "needed", "without"),
    [
        ("CCC/apple", "{ordinal: 15, use: frame, script: $FAMILY 10 00}", "{ordinal: 5}"),
        ("CCC/google/acme", "reply.hex[8:10]", "reply.hex[0:2]"),
    ],
)
def test_a_variant_is_there_for_a_reason(run, root, target, needed, without):
    case = root / "digital_key/enrol.yaml"
    case.write_text(case.read_text().replace(needed, without))
    assert run("digital_key/enrol", "--project=van", "--target", target)[0] == 1


def test_the_pairing_code_is_kept_nowhere(cli, root):
    done = cli("run", "digital_key/enrol", "--project=roadster", "--format=json", "--html=r.html")
    kept = b"".join(path.read_bytes() for path in (root / "r.html", *root.glob(".scenario/*.db*")))
    assert done.exit_code == 0
    assert b"c0ffee01" in kept
    assert b"31415926" not in kept + done.stdout_bytes
    assert bytes.fromhex("31415926") not in kept
