import random
from pathlib import Path

import pytest

from scenario import open_suite
from scenario.suite.cache import Cache
from scenario.suite.selection import load_tests
from tests.support.disturbing import disturb
from tests.support.writing import case, markdown, procedure, shell

HELPERS = ["A = 1", "A = 2", "import deep", "import rig", "def broken("]
USED = ("ping", "pong")
VERSIONS = {
    "pkg/package.md": [
        markdown("Do it."),
        markdown("Do more."),
        markdown("Do it.", notes="Status: draft"),
        markdown("Do it.") + "\n## two: Two\n\nToo.\n\nSteps:\n\n1. Do it.\n",
    ],
    "pkg/one.py": [
        procedure("t.shell('true')", top)["pkg/one.py"]
        for top in ("import rig", "from lib import deep", "")
    ],
    "pkg/two.yaml": [case({"use": "ping"}), case(shell("true", step="Do it."), id="two")],
    "pkg/inner/three.yaml": [case({"use": "ping"}, id="three"), case(shell("false"))],
    **dict.fromkeys(("rig.py", "pkg/rig.py", "deep.py", "lib/deep.py", "lib/__init__.py"), HELPERS),
    **{
        f"{folder}steps.yaml": [f"{name}: {{command: shell, script: ls {folder}}}" for name in USED]
        for folder in ("", "pkg/", "pkg/inner/")
    },
    "scenario.toml": ["", 'ignore = ["step-changed"]'],
}


def defined(use_cache):
    suite = open_suite(Path())
    tests = load_tests(suite, cache=Cache(suite) if use_cache else None)
    return [(t.capability, t.loaded, t.matrix, t.setups, t.error, t.readable) for t in tests]


@pytest.mark.parametrize("seed", range(4))
def test_the_cache_never_changes_a_plan(seed, tree, cache):
    rng = random.Random(seed)
    tree({name: versions[0] for name, versions in VERSIONS.items()})
    for _ in range(60):
        disturb(rng, tree, VERSIONS)
        assert defined(True) == defined(False) == defined(True)


def test_an_edit_of_a_helper_is_what_runs_next(tree, run):
    tree(procedure("t.shell('true')\nassert rig.SOUND", "import rig") | {"rig.py": "SOUND = 1"})
    assert run().outcomes == run().outcomes == ["passed"]
    tree({"pkg/rig.py": "SOUND = 0"})
    assert run().outcomes == ["failed"]


def test_the_cache_holds_no_code_and_no_secret(tree, run, cache, monkeypatch):
    monkeypatch.setenv("PIN", "open-sesame")
    tree(procedure("t.shell('true')", "import keys") | {"keys.py": "KEY = 'private'"})
    tree({"a.yaml": case(shell("echo $PIN $WORD"), parameters={"PIN": {"env": "PIN"}})})
    assert run("--param", "WORD=given").outcomes == ["passed", "passed"]
    kept = b"".join(entry.read_bytes() for entry in cache.iterdir())
    assert b"Do it." in kept
    for text in (b"echo", b"t.shell", b"private", b"sesame", b"given"):
        assert text not in kept
