from pathlib import Path

import pytest

from tests.support.samples import SKIPPED, markdown, run_c


@pytest.mark.parametrize(("options", "suffix"), [([], "yaml"), (["--lang", "python"], "py")])
def test_a_new_suite_checks_and_runs(tree, cli, options, suffix):
    tree({"README.md": "Ours."})
    assert cli("init", *options).stdout.split() == [
        "scenario.toml",
        "wiring/package.md",
        f"wiring/loopback.{suffix}",
    ]
    assert cli("check", "--strict").output == "ok: 1 test checked, 0 pending\n"
    result = cli("run")
    assert (result.exit_code, "1 passed" in result.output) == (0, True)
    with Path("wiring/package.md").open("a") as package:
        package.write("\n## more: More\n\nIt works.\n\nSteps:\n\n1. Try.\n")
    assert cli("generate", "wiring").stdout == f"wiring/more.{suffix}\n"


def test_a_new_c_suite_checks_and_builds(tree, cli, need):
    tree({})
    assert cli("init", "new/suite", "--lang", "c").exit_code == 0
    assert (
        cli("check", "--strict", "-t", "new/suite").output
        == "ok: 1 test checked, 0 pending, 1 stub\n"
    )
    assert run_c(need("gcc"), "new/suite/wiring/loopback.c")[0] == SKIPPED


@pytest.mark.parametrize(
    "files",
    [
        {"scenario.toml": ""},
        {"pyproject.toml": "[tool.scenario]\nlanguage = 'c'\n"},
        {"wiring/loopback.yaml": "ours"},
        {"wiring": "a file"},
        {"package.md": "# ours: Ours\n"},
        {"ts/package.xml": "<package/>"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_it_leaves_what_is_there_alone(tree, cli, files):
    top = tree(files)
    result = cli("init")
    assert (result.exit_code, ": exists: " in result.output) == (1, True)
    found = {p.relative_to(top).as_posix(): p.read_text() for p in top.rglob("*") if p.is_file()}
    assert found == files


def test_it_writes_no_stub_for_a_package_that_was_there(tree, cli):
    tree({"pkg/package.md": markdown([(1, "Open.")])})
    assert "pkg" not in cli("init").stdout
    assert cli("list", "--pending").output == "pkg/foo pending\n"
