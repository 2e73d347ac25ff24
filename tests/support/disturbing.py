"""Random changes to a suite and its cache."""

import os
from pathlib import Path

from scenario.suite.cache import cache_home
from tests.support.step_trees import mangled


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
