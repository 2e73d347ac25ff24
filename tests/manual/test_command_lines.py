"""The manual's command lines, typed at the example suites."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.manual import REPOSITORY, blocks, exchanges, typed
from tests.support.rig import SCENARIO


@pytest.fixture
def example(tree):
    left_out = shutil.ignore_patterns("set_mtu.*", "vlan_filter.c*", ".scenario", "bootloader")
    shutil.copytree(REPOSITORY / "suites", tree({}) / "suites", ignore=left_out)
    shutil.copy(REPOSITORY / "pyproject.toml", ".")


def succeeds(command):
    done = typed(command)
    assert done.returncode == 0, done.stdout
    return done.stdout


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


@pytest.mark.usefixtures("example")
class TestAtTheExampleSuites:
    def test_running(self):
        first, chasing, again = (exchanges(text) for text in blocks("running", "console"))
        for command, _ in first:
            succeeds(command)
        edit("suites/projects/roadster.yaml", "simulator.py", "simulator.py --fault refuse")
        assert typed(chasing[0][0]).returncode == 1
        edit("suites/projects/roadster.yaml", " --fault refuse", "")
        for command, _ in chasing[1:] + again:
            succeeds(command.replace("--repeat 20", "--repeat 2"))
        assert {path.name for path in Path("out").iterdir()} == {"report.html", "results.xml"}

    def test_reports_and_the_store(self):
        succeeds(blocks("reports", "sh")[0].replace("report 12", "report 1"))
        assert {"run.html", "run.xml", "run-12.html"} <= {path.name for path in Path().iterdir()}
        (query,) = blocks("results", "sql")
        with closing(sqlite3.connect("suites/.scenario/results.db")) as store:
            times = [row[-1] for row in store.execute(query.replace("= 12", "= 1"))]
        assert len(times) == 5
        assert times == sorted(times, reverse=True)

    def test_requirements(self):
        line = blocks("requirements", "markdown")[0].splitlines()[-1]
        edit("suites/digital_key/package.md", "Requirements: KEY-2, SEC-1", line)
        select, cover = blocks("requirements", "sh")
        ran = succeeds(f"{select.strip()} --project van")
        assert set(re.findall(r"digital_key/(\w+)", ran)) == {"unlock"}
        assert re.search(r"REQ-18.*\s+digital_key/unlock", succeeds(cover))

    def test_publishing(self):
        succeeds(*blocks("publishing", "sh"))
        assert "digital_key" in Path("site/index.html").read_text("utf-8")

    def test_pytest(self):
        (fixture,) = blocks("pytest", "python")
        Path("suites/conftest.py").write_text(fixture)
        Path("flash.sh").write_text('#!/bin/sh\necho "$1" >> flashed\n')
        Path("flash.sh").chmod(0o755)
        assert succeeds(*blocks("pytest", "sh")).count(" passed") == 4
        assert set(Path("flashed").read_text().split()) == {"build/app.bin"}

    def test_the_python_api(self):
        names = {}
        exec("".join(blocks("commands", "python")), names)
        assert not names["report"].ok  # the draft has lost tests that have code

    def test_c_tests(self):
        Path("suites/usecases/meson.build").write_text("tests = [\n    'link_state',\n]\n")
        Path("suites/usecases/package.xml").write_text(
            "<package>\n<session>\n</session>\n</package>\n"
        )
        edit("suites/usecases/package.md", "MTU to set\n", "MTU to set\n  - `1500`\n  - `9000`\n")
        succeeds(*blocks("c-tests", "sh"))
        assert blocks("c-tests", "c")[0] in Path("suites/usecases/set_mtu.c").read_text()
        (run,) = blocks("te-packages", "xml")
        assert "".join(run.split()) in "".join(
            Path("suites/usecases/package.xml").read_text().split()
        )

    def test_diff(self, need):
        document = "suites/usecases/package.md"
        edit(document, "## set_mtu", "## mtu")
        edit(document, "- [vlan_filter](vlan_filter.md)\n", "")
        Path("suites/usecases/vlan_filter.md").rename("later")
        succeeds("scenario generate usecases/mtu")
        edit("suites/usecases/mtu.c", 'TEST_SKIP("Not implemented");', "send_frames();")
        succeeds(
            f"{need('git')} init -q; git add suites\n"
            "git -c user.name=A -c user.email=a@example.org commit -qm First\n"
            "scenario move usecases/mtu set_mtu"
        )
        edit(document, "two frames", "three frames")
        edit(document, "is given.\n", "is given.\n\nRequirements: REQ-18\n")
        edit(document, "- [promiscuous]", "- [vlan_filter](vlan_filter.md)\n- [promiscuous]")
        Path("later").rename("suites/usecases/vlan_filter.md")
        succeeds("scenario sync --wording-only")
        ((command, shown),) = exchanges(*blocks("diff", "console"))
        assert succeeds(command) == shown


def test_move(tree):
    run = '<package>\n<session>\n<run><script name="{}"/></run>\n</session>\n</package>\n'
    for package, name in [("rss", "hash_key"), ("basic", "ping")]:
        section = f"# {package}: Tests\n\n## {name}: A test\n\nIt works.\n\nSteps:\n\n1. Go.\n"
        tree(
            {
                f"ts/{package}/package.md": section,
                f"ts/{package}/{name}.c": 'int main(void) { TEST_STEP("Go."); }\n',
                f"ts/{package}/meson.build": f"tests = [\n    '{name}',\n]\n",
                f"ts/{package}/package.xml": run.format(name),
            }
        )
    trc = '<test name="rss" type="package">' + "\n" * 58 + '<test name="hash_key"/></test>\n'
    tree({"trc/rss.xml": trc, "ts/package.xml": "<package/>"})
    ((command, shown),) = exchanges(*blocks("move", "console"))
    assert succeeds(command) == shown


def test_the_agent_answers_as_shown():
    greeting, dialogue = blocks("agent-protocol", "json")
    lines = dialogue.splitlines(keepends=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([SCENARIO, "agent"], text=True, **pipes) as agent:
        said = (line for line in agent.stdout if line != "{}\n")
        assert next(said) == greeting
        for request, shown in zip(lines[::2], lines[1::2], strict=True):
            print(request, end="", file=agent.stdin, flush=True)
            assert without_times(next(said)) == without_times(shown)


def without_times(line):
    return json.loads(line, parse_float=lambda _: None)
