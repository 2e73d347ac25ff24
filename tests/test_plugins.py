"""The plugin of docs/extending.md, built with pip and used through every door."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.rig import AGENT, SCENARIO
from tests.support.writing import case, expect, procedure, shell

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
*MODULE, PROCEDURE = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
PROJECT, CASE = (re.search(f"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("toml", "yaml"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("plugin"), tmp_path_factory.mktemp("site")
    (source / "scenario_lab.py").write_text("\n\n".join(MODULE))
    (source / "pyproject.toml").write_text(PROJECT)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True)
    return target


class Platform(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/doors" else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"doors": 4, "asked": self.path}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def lab(tree, installed):
    """Call scenario with the plugin installed, in a suite whose project names a server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Platform) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        tree(
            {
                "scenario.toml": f"[bench.far]\ncommand = {json.dumps(list(map(str, AGENT)))}",
                "projects/p.yaml": f"parameters:\n  PLATFORM: http://127.0.0.1:{server.server_port}",
            }
        )
        yield lambda *arguments, **more: subprocess.run(
            [SCENARIO, *arguments],
            env={**os.environ, "PYTHONPATH": str(installed), "no_proxy": "127.0.0.1", **more},
            capture_output=True,
            text=True,
        )
        server.shutdown()


@pytest.mark.parametrize("bench", ["local", "far"])
def test_the_manual_s_plugin_works_in_both_languages(tree, lab, bench):
    shouts = "\nt.open_serial('shout:')\nassert t.serial_write(b'a', length=1).text == 'A'"
    tree({"doors.yaml": CASE} | procedure(PROCEDURE + shouts))
    assert lab("check", "--strict").stdout.startswith("ok: 2 tests")
    for done in lab("run", "--project=p", f"--bench={bench}"), lab("rejudge"):
        assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout + done.stderr


def test_a_plugin_s_failure_is_in_every_report_with_secrets_masked(tree, lab, cli):
    checks = expect("status", "equals", 200), expect("json.doors", "multiple_of", 3)
    step = {"command": "http", "script": "$PLATFORM/$PIN", "assertions": checks}
    tree({"a.yaml": case(step, parameters={"PIN": {"env": "PIN"}})})
    assert lab("run", "--project=p", PIN="83615529").returncode == 1
    for form in ("text", "json", "junit", "html"):
        # A store outlives the plugins that wrote to it.
        for report in (
            lab("report", f"--format={form}").stdout,
            cli("report", f"--format={form}").stdout,
        ):
            assert all(words in report for words in ("multiple_of", "404", "asked"))
            assert "83615529" not in report


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"command": "http"}, "http needs a script"),
        ({"command": "http", "script": "x", "method": "gett"}, "did you mean get?"),
        ({"command": "htp", "script": "x"}, "did you mean http?"),
        (shell("true", method="get"), "shell takes no method"),
        (shell("true", expect("status", "equals", 200)), "has no status"),
        (shell("true", expect("text", "multiple_of", "x")), "a number other than 0"),
    ],
)
def test_check_knows_a_plugin_s_keys_and_values(tree, lab, step, words):
    tree({"a.yaml": case(step)})
    done = lab("check")
    assert (done.returncode, words in done.stdout) == (1, True), done.stdout


def test_the_schema_has_what_the_plugin_adds(lab):
    step = json.loads(lab("schema", "steps").stdout)["additionalProperties"]["properties"]
    assertion = step["assertions"]["items"]["properties"]
    assert "http" in step["command"]["examples"]
    assert step["method"]["description"] == "http: By default get."
    assert "multiple_of" in assertion["matcher"]["examples"]
    assert "reply.status" in assertion["extractor"]["examples"]


def test_without_the_plugin_its_names_are_errors_whatever_was_cached(tree, lab):
    tree({"doors.yaml": CASE, "port.yaml": case({"command": "open_serial", "script": "shout:"})})
    assert lab("check").returncode == 0
    found = lab("check", PYTHONPATH="").stdout
    for words in ("command http", "matcher multiple_of", "extractor status"):
        assert f"unknown {words}" in found
    done = lab("run", "--project=p", PYTHONPATH="")
    assert (done.returncode, "2 errors" in done.stdout) == (2, True)
    assert "unknown kind of port shout" in done.stdout


def test_a_plugin_that_cannot_be_loaded_is_named(tree, lab, installed):
    broken = tree({"doors.yaml": CASE, ".broken/scenario_lab.py": "import absent"}) / ".broken"
    done = lab("check", PYTHONPATH=f"{broken}{os.pathsep}{installed}")
    assert "scenario_lab:HTTP for the command http cannot be loaded" in done.stdout
    assert "Traceback" not in done.stderr
