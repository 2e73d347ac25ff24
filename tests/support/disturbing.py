"""Random changes to a suite and its cache."""

import os
from pathlib import Path

from scenario.suite.cache import cache_home
from tests.support.samples import markdown
from tests.support.step_trees import mangled

CODE = 'int main(void) { TEST_STEP("Open."); }'
PAGE = "# bar: Bar\n\nCheck.\n\nSteps:\n\n1. Open.\n"
CASE = "id: b\ntitle: B\nvariants: [{steps: [{command: close_serial}]}]"
PROCEDURE = '@variant()\ndef any_target(t):\n    with t.step("Open."):\n        t.shell("true")\n'
CHECKED_VERSIONS = {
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


def disturb(rng, tree, versions):
    """Write a version of a file with no trace in its time, delete or rename one, or damage all."""
    path, other = map(Path, rng.sample(list(versions), 2))
    action = rng.choice(["write"] * 4 + ["delete", "rename", "damage"])
    if action == "write" or not path.exists():
        tree({path: rng.choice(versions[path.as_posix()])})
        os.utime(path, (0, 0))
    elif action == "delete":
        path.unlink()
    elif action == "rename" and path.suffix == other.suffix:
        path.replace(other)
    for entry in cache_home().glob("*") if action == "damage" else ():
        entry.write_bytes(mangled(rng, entry.read_bytes()))
