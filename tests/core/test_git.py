"""The commit that a run records, when git's own variables are set."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from scenario.core.git import commit_of
from tests.support.rig import SCENARIO
from tests.support.writing import case, shell


@pytest.fixture
def git(need):
    def run(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        return subprocess.check_output([need("git"), *identity, *arguments], text=True).strip()

    return run


@pytest.mark.parametrize("checkout", ["main", "linked", "apart"])
@pytest.mark.parametrize("is_dirty", [False, True])
def test_a_run_in_a_hook_records_the_tree_as_it_is(checkout, is_dirty, tree, git):
    top = tree({"main/scenario.toml": 'root = "ts"\n', "main/ts/a.yaml": case(shell("true"))})
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add a case"]):
        git("-C", "main", *arguments)
    hook = top / "main/.git/hooks/post-commit"
    hook.write_text(f"#!/bin/sh\n{shlex.join([str(SCENARIO), 'run'])} --format=json >../run.json\n")
    hook.chmod(0o755)
    folder, options = "main", []
    if checkout == "linked":
        folder = "linked"
        git("-C", "main", "worktree", "add", "-q", "../linked")
    elif checkout == "apart":
        Path("main/.git").rename("apart.git")
        options = ["--git-dir=../apart.git", "--work-tree=."]
    if is_dirty:
        tree({f"{folder}/ts/a.yaml": case(shell("true; true"))})
    git("-C", folder, *options, "commit", "-qm", "Run the hook", "--allow-empty")
    run = json.loads(Path("run.json").read_text())
    head = git("-C", folder, *options, "rev-parse", "HEAD")
    assert (run["commit"], run["dirty"]) == (head, is_dirty)


def test_there_is_no_commit_without_git(tree, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert commit_of(tree({})) == ("", False)
