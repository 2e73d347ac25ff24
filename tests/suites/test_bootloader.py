"""The example suite of U-Boot, under QEMU."""

import json
import shutil
from pathlib import Path

import pytest

SUITES = Path(__file__).parents[2] / "suites"


@pytest.fixture(autouse=True)
def root(tree, need):
    need("qemu-system-arm")
    root = tree({})
    for name in ("bootloader", "projects"):
        shutil.copytree(SUITES / name, root / name)
    return root


def test_every_case_passes_on_one_boot(cli):
    assert cli("check", "--strict").output == "ok: 12 tests checked, 0 pending\n"
    done = cli("run", "bootloader", "--project=qemu", "--format=json")
    run = json.loads(done.stdout)
    assert [(one["outcome"], one["reason"]) for one in run["results"]] == [("passed", "")] * 14
    (setup,) = run["setups"]
    assert setup["captured"]["FIRMWARE"].startswith("20")
    assert (done.exit_code, cli("rejudge").exit_code) == (0, 0)


def test_a_crash_fails_its_case_and_the_next_gets_a_fresh_boot(cli):
    tests = "bootloader/checksum", "bootloader/timer"
    done = cli("run", *tests, "--project=qemu", "--param=SCRATCH=f0000000", "--format=json")
    run = json.loads(done.stdout)
    assert [one["outcome"] for one in run["results"]] == ["failed", "passed"]
    assert "data abort" in run["results"][0]["reason"]
    assert len(run["setups"]) == 2
