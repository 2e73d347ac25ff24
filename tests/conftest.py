import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from scenario.cli import main

pytest_plugins = ["pytester", "tests.support.bench_fixtures", "tests.support.run_fixtures"]


@pytest.fixture(scope="session", autouse=True)
def _spare_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """The directory of a cache that is this test's alone."""
    home = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    return home / "scenario"


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Write {path: text or bytes} under a fresh current directory, and return that directory."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            path = Path(tmp_path, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write


@pytest.fixture
def cli():
    """Call the command line in this process. A traceback fails the test."""
    return lambda *args: CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


@pytest.fixture(scope="session")
def need():
    """The path of a program. Without it the test is skipped, except in CI, where it fails."""

    def find(program):
        path = shutil.which(program) or shutil.which(program, path="/usr/sbin")
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
        return path

    return find


@pytest.fixture(params=["dash", "bash", "busybox"])
def each_shell(request, need, tmp_path_factory, monkeypatch):
    """Make each of these shells in turn the `sh` on the path."""
    folder = tmp_path_factory.mktemp("shell")
    (folder / "sh").symlink_to(need(request.param))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
