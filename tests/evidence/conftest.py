"""Suites in C, each with the log that TE's real Tester wrote of it, less the environment's dump."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

LOGS = Path(__file__).with_name("logs")


class Ingesting:
    """One of those suites as the current directory, with its log in `text`."""

    def __init__(self, root, cli, name):
        shutil.copytree(LOGS / name / "ts", root, dirs_exist_ok=True)
        (root / "scenario.toml").touch()
        self.root, self._cli = root, cli
        self.text = gzip.decompress((LOGS / name / "log.xml.gz").read_bytes()).decode()

    def ingest(self, *options, text=None):
        (self.root / "log.xml").write_bytes((self.text if text is None else text).encode())
        return self._cli("ingest", "log.xml", *options)

    def leave_out(self, name):
        """Take the iterations that have a name out of the log."""
        self.text = re.sub(rf'(?s)<test [^>]*name="{name}".*?</test>', "", self.text)

    def edit(self, path, old, new):
        text = (self.root / path).read_text("utf-8")
        assert old in text
        (self.root / path).write_text(text.replace(old, new, 1), "utf-8")

    def ask(self, *verb):
        return json.loads(self._cli(*verb, "--format=json").stdout)

    def results(self, name=""):
        return [one for one in self.ask("report")["results"] if name in one["capability"]]

    def cell(self, name, *options):
        (row,) = self.ask("coverage", name, *options)["capabilities"]
        (cell,) = row["targets"].values()
        return cell


@pytest.fixture
def te_suite(tree, cli):
    return lambda name: Ingesting(tree({}), cli, name)


@pytest.fixture
def demo(te_suite):
    return te_suite("demo")


@pytest.fixture
def endings(te_suite):
    return te_suite("endings")
