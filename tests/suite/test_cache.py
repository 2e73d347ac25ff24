import os
import random
import shutil
import subprocess
import sys
import time

import pytest

import scenario
from scenario import check, open_suite
from scenario.core.files import read_bytes
from scenario.suite import cache as caching
from scenario.suite.folders import walk
from tests.support.disturbing import CASE, CHECKED_VERSIONS, CODE, PAGE, disturb
from tests.support.samples import markdown

SOUND = {"pkg/package.md": markdown([(1, "Open.")]), "pkg/foo.c": CODE}


def answer(cli, *flags):
    result = cli("check", "--format", "json", *flags)
    return result.exit_code, result.output


@pytest.mark.parametrize("seed", range(12))
def test_the_cache_never_changes_an_answer(seed, tree, cli, cache):
    rng = random.Random(seed)
    tree({name: versions[0] for name, versions in CHECKED_VERSIONS.items()})
    for _ in range(40):
        disturb(rng, tree, CHECKED_VERSIONS)
        assert answer(cli) == answer(cli, "--no-cache") == answer(cli)


def test_only_a_changed_document_that_is_not_plain_loads_the_parser(tree):
    tree({"pkg/package.md": markdown([(1, "Open.")]), "pkg/foo.c": CODE})

    def heavy_imports():
        command = [sys.executable, "-X", "importtime", "-m", "scenario", "check"]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
        return loaded & {"markdown_it", "jinja2", "rich", "yaml", "serial", "sqlite3"}

    assert heavy_imports() == set()
    tree({"pkg/package.md": markdown([(1, "Open.")]) + "\n> A quote.\n"})
    assert heavy_imports() == {"markdown_it"}
    assert heavy_imports() == set()


def test_a_cache_that_cannot_be_written_only_costs_time(tree, cli, cache):
    tree(SOUND)
    cache.write_text("a file in the way")
    assert cli("check").output == "ok: 1 test checked, 0 pending, 1 stub\n"


@pytest.mark.parametrize("home", [None, ".cache", "ts/.cache"])
def test_check_writes_nothing_into_the_checkout(tree, cli, monkeypatch, cache, home):
    top = tree({".git/HEAD": "", **{f"ts/{name}": text for name, text in SOUND.items()}})
    if home:
        monkeypatch.setenv("XDG_CACHE_HOME", home)
    before = set(top.rglob("*"))
    assert cli("check").exit_code == 0
    assert set(top.rglob("*")) == before
    assert cache.exists() == (home is None)


def test_only_its_owner_reads_the_cache(tree, cli, cache):
    tree(SOUND)
    cli("check")
    assert cache.stat().st_mode & 0o777 == 0o700
    assert {e.stat().st_mode & 0o777 for e in cache.iterdir() if e.stat().st_size} == {0o600}


def test_a_result_is_not_trusted_if_its_file_changed_during_the_work(tree, cache):
    suite = open_suite(tree({"a": "old"}))
    (folder,) = walk(suite.root)

    def interrupted(_):
        read_bytes("a")
        tree({"a": "new"})
        return read_bytes("a")

    assert caching.Cache(suite).remembered(folder, bytes, interrupted) == b"new"
    tree({"a": "old"})
    assert caching.Cache(suite).remembered(folder, bytes, lambda _: read_bytes("a")) == b"old"


def test_an_edit_has_only_its_own_test_read_again(tree, cache, monkeypatch):
    from scenario.languages.c import LANGUAGE

    both = markdown([(1, "Open.")]) + "\n#" + PAGE
    suite = open_suite(tree({**SOUND, "pkg/package.md": both, "pkg/bar.c": CODE}))
    assert check(suite).ok
    read, really_read = [], LANGUAGE.read
    monkeypatch.setattr(
        LANGUAGE, "read", lambda s, spec: read.append(s.path.name) or really_read(s, spec)
    )
    tree({"pkg/foo.c": CODE + "\n"})
    assert check(suite).ok
    tree({"pkg/package.md": both.removesuffix("Open.\n") + "Shut.\n"})
    assert not check(suite).ok
    assert read == ["foo.c", "bar.c"]


def last_line_with(path):
    """Of a check in a new process, which imports from `path` first."""
    environment = {**os.environ, "PYTHONPATH": str(path), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "scenario", "check", "-t", "suite"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    return (done.stdout + done.stderr).splitlines()[-1]


def test_a_change_of_scenario_itself_voids_the_cache(tree, cache):
    top = tree({f"suite/{name}": text for name, text in SOUND.items()})
    copy = shutil.copytree(
        scenario.__path__[0], top / "tool/scenario", ignore=lambda *_: ["__pycache__"]
    )
    assert last_line_with(top / "tool").startswith("ok")
    with (copy / "languages/c/__init__.py").open("a") as source:
        source.write("LANGUAGE.read = lambda *_: Implementation((Outline(()),))\n")
    assert last_line_with(top / "tool") == "1 finding(s)"


def test_a_result_that_asked_for_a_plugin_follows_it(tree, cache):
    even = "{extractor: reply.text, matcher: even, expected: x}"
    step = f"{{command: shell, script: ls, assertions: [{even}]}}"
    top = tree({"suite/a.yaml": f"id: a\ntitle: A\nvariants: [{{steps: [{step}]}}]"})
    assert last_line_with(top / "site").endswith("finding(s)")
    plugin = "from scenario.steps.expect.matchers import Matcher\nEVEN = Matcher(bool, takes={})\n"
    tree(
        {
            "site/even.py": plugin.format(1),
            "site/even-1.dist-info/METADATA": "Name: even\nVersion: 1\n",
            "site/even-1.dist-info/entry_points.txt": "[scenario.matchers]\neven = even:EVEN\n",
        }
    )
    assert last_line_with(top / "site").startswith("ok")
    tree({"site/even.py": plugin.format(2)})
    assert last_line_with(top / "site").endswith("finding(s)")
    tree({"site/even.py": plugin.format(1)})
    assert last_line_with(top / "site").startswith("ok")
    shutil.rmtree("site")
    assert last_line_with(top / "site").endswith("finding(s)")


def test_old_entries_and_those_over_the_size_are_pruned(tree, cli, cache, monkeypatch):
    monkeypatch.setattr(caching, "MAX_SIZE", 100_000)
    cache.mkdir()
    for name, days, size in [("new", 1, 60_000), ("too large", 2, 60_000), ("pruned", 1, 0)]:
        (cache / name).write_bytes(bytes(size))
        os.utime(cache / name, (time.time() - days * 86400,) * 2)
    tree(SOUND)
    cli("check")
    assert [(cache / name).exists() for name in ("new", "too large")] == [True, False]
    for entry in cache.iterdir():
        os.utime(entry, (time.time() - 31 * 86400,) * 2)
    tree({"pkg/foo.c": CODE + "\n"})
    cli("check")
    assert not (cache / "new").exists()


def test_a_folder_is_no_project(tree, cli):
    tree({"a.yaml": CASE, "projects/van.yaml": "targets: [CCC/a]"})
    assert answer(cli)[0] == 0
    os.mkdir("projects/old.yaml")
    assert answer(cli) == answer(cli, "--no-cache")


def test_no_cache_writes_nothing(tree, cli, cache):
    tree({"pkg/package.md": markdown([(1, "Open.")])})
    assert cli("check", "--no-cache").exit_code == 0
    assert not cache.exists()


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
