import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scenario import open_suite
from scenario.core.findings import Place
from scenario.suite.cache import Cache, Entry
from tests.support.disturbing import disturb
from tests.support.samples import markdown

CODE = 'int main(void) { TEST_STEP("Open."); }'
PAGE = "# bar: Bar\n\nCheck.\n\nSteps:\n\n1. Open.\n"
CASE = "id: b\ntitle: B\nvariants: [{steps: [{command: close_serial}]}]"
PROCEDURE = '@variant()\ndef any_target(t):\n    with t.step("Open."):\n        t.shell("true")\n'
VERSIONS = {
    "pkg/package.md": [
        markdown([(1, "Open.")]) + link for link in ("", "- [bar](bar.md)", "- [bar](more/bar.md)")
    ],
    "pkg/foo.c": [CODE, CODE.replace("Open", "Shut")],
    "pkg/bar.c": [CODE, CODE.replace("Open", "Shut")],
    "pkg/bar.md": [PAGE, PAGE.replace("Open", "Shut")],
    "pkg/more/bar.md": [PAGE, PAGE.replace("Open", "Shut")],
    "pkg/package.xml": ['<script name="foo"/>', '<script name="bar"/>'],
    "pkg/meson.build": ["tests = ['foo']", "tests = ['bar']"],
    "pkg/alone.yaml": [
        "id: a\ntitle: A\nvariants: [{protocol: NEW, steps: [{use: ping}]}]",
        "a: b",
    ],
    "pkg/other.yaml": [CASE, CASE.replace("close_serial", "shut"), CASE.replace("id: b", "id: a")],
    "pkg/steps.yaml": ["ping: {command: shut}", "pong: {command: close_serial}"],
    "pkg/foo.py": [PROCEDURE, PROCEDURE.replace("Open", "Shut")],
    "projects/van.yaml": ["targets: [CCC/a]", "targets: [NEW/a]"],
    "steps.yaml": ["ping: {command: close_serial}", "pong: {command: close_serial}"],
    "scenario.toml": ['protocols = ["NEW"]', 'errors = ["unregistered"]'],
}


def answer(cli, *flags):
    result = cli("check", "--format", "json", *flags)
    return result.exit_code, result.output


@pytest.mark.parametrize("seed", range(12))
def test_the_cache_never_changes_an_answer(seed, tree, cli):
    rng = random.Random(seed)
    tree({name: versions[0] for name, versions in VERSIONS.items()})
    for _ in range(40):
        disturb(rng, tree, VERSIONS)
        assert answer(cli) == answer(cli, "--no-cache") == answer(cli)


def test_a_cached_check_loads_no_parser(tree):
    tree({"pkg/package.md": markdown([(1, "Open.")]), "pkg/foo.c": CODE})

    def heavy_imports():
        command = [sys.executable, "-X", "importtime", "-m", "scenario", "check"]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
        return loaded & {"markdown_it", "jinja2", "rich", "yaml", "pydantic", "serial", "sqlite3"}

    assert heavy_imports() == {"markdown_it"}
    assert heavy_imports() == set()


def test_a_cache_that_cannot_be_written_or_is_anothers_is_harmless(tree, cli):
    tree({"a/pkg/package.md": markdown([(1, "Open.")]), "a/pkg/foo.c": CODE})
    assert cli("check", "-t", "a").exit_code == 0
    shutil.copytree("a", "b")
    tree({"b/pkg/foo.c": CODE.replace("Open", "Shut")})
    assert cli("check", "-t", "b").exit_code == 1
    shutil.rmtree("a/.scenario")
    tree({"a/.scenario": "a file in the way"})
    assert cli("check", "-t", "a").output == "ok: 1 test checked, 0 pending\n"


def test_an_entry_can_make_nothing_but_records(tree):
    class Forged:
        def __reduce__(self):
            return os.mkdir, ("made",)

    entry = Entry(Cache(open_suite(tree({}))), "name", list)
    entry.keep(Place(Path("a"), 7))
    assert entry.load() == (Path("a"), 7)
    entry.keep(Forged())
    assert entry.load() is None
    assert not Path("made").exists()


def test_a_result_is_not_kept_if_its_inputs_changed_meanwhile(tree):
    cache, inputs = Cache(open_suite(tree({}))), [b"old"]
    entry = Entry(cache, "name", inputs.copy)
    inputs[0] = b"new"
    entry.keep(Place(Path("made from the new")))
    assert Entry(cache, "name", lambda: [b"old"]).load() is None


def test_a_folder_is_no_project(tree, cli):
    tree({"a.yaml": CASE, "projects/van.yaml": "targets: [CCC/a]"})
    assert answer(cli)[0] == 0
    os.mkdir("projects/old.yaml")
    assert answer(cli) == answer(cli, "--no-cache")


def test_no_cache_writes_nothing(tree, cli):
    tree({"pkg/package.md": markdown([(1, "Open.")])})
    assert cli("check", "--no-cache").exit_code == 0
    assert os.listdir() == ["pkg"]


def test_a_suite_large_enough_for_several_processes(tree):
    for number in range(160):
        text = markdown([(1, "Shut." if number == 77 else "Open.")]).replace("pkg", f"p{number}")
        tree({f"p{number}/package.md": text, f"p{number}/foo.c": CODE})
    command = [sys.executable, "-m", "scenario", "check"]
    first, second = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert first.stdout == second.stdout
    assert [line.split(":")[0] for line in first.stdout.splitlines()] == [
        "p77/foo.c",
        "1 finding(s)",
    ]
