"""Calling git. Every call goes through `git`, so all of them behave alike inside a hook."""

import os
import subprocess
from pathlib import Path

from scenario.core.files import repository_of
from scenario.core.findings import WrongCall

# Git sets these for a hook. They hold for the hook's own directory, and mislead in any other.
_HOOK_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
)
_STATUS_SECONDS = 30


class GitFailed(WrongCall):
    """Git is not installed, took too long, or ended with an error."""


def git(
    directory: Path, *arguments: str, stdin: bytes = b"", timeout: float | None = None
) -> bytes:
    """Run a git command in a directory, and return what it prints."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=directory,
            env=_environment(directory),
            input=stdin,
            capture_output=True,
            timeout=timeout,
        )
    except FileNotFoundError:
        raise GitFailed("this needs git, which is not installed") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitFailed(f"git {arguments[0]} failed in {directory}: {error}") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitFailed(f"git {arguments[0]} failed in {directory}: {reason or 'it found nothing'}")
    return done.stdout


def commit_of(root: Path) -> tuple[str, bool]:
    """Return the commit that a suite is at, and whether its files differ from that commit.

    The commit is empty outside a repository, and before the first commit.
    """
    try:
        status = git(root, "status", "--porcelain=v2", "--branch", ".", timeout=_STATUS_SECONDS)
    except GitFailed:
        return "", False
    lines = status.decode(errors="replace").splitlines()
    commit = lines[0].removeprefix("# branch.oid ") if lines else ""
    is_dirty = any(not line.startswith("#") for line in lines)
    return commit if commit.isalnum() else "", is_dirty


def configured_user(directory: Path) -> str:
    """Return git's user as `Name <email>`, as the name alone, or empty if it has no name."""
    try:
        settings = git(directory, "config", "--get-regexp", r"^user\.(name|email)$")
    except GitFailed:
        return ""
    user = {}
    for line in settings.decode(errors="replace").splitlines():
        key, _, value = line.partition(" ")
        user[key] = value
    name, email = user.get("user.name", ""), user.get("user.email", "")
    return f"{name} <{email}>" if name and email else name


def _environment(directory: Path) -> dict[str, str]:
    """The environment in which git finds the repository that a directory belongs to."""
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    if _is_in_named_work_tree(directory):
        # Such a tree may have no `.git` of its own, so git cannot find its repository unaided.
        for name in ("GIT_DIR", "GIT_WORK_TREE"):
            if name in os.environ:
                environment[name] = os.path.abspath(os.environ[name])
    return environment


def _is_in_named_work_tree(directory: Path) -> bool:
    """Whether a directory is in the tree that GIT_WORK_TREE names, and in no checkout inside it."""
    if "GIT_WORK_TREE" not in os.environ:
        return False
    tree, directory = Path(os.environ["GIT_WORK_TREE"]).resolve(), directory.resolve()
    checkout = repository_of(directory) or tree
    return directory.is_relative_to(tree) and tree.is_relative_to(checkout)
