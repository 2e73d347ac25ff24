"""A suite in which each frame is unique, so that a device can tell if one is sent twice."""

import json
import subprocess
from contextlib import ExitStack

from tests.support.rig import SCENARIO, echo, scenario_after

CASE = """
id: {name}
title: Case {name}
variants:
  - id: v.{name}
    steps:
      - {{command: serial_write, script: "{name}.1\\n", {reply}}}
      - {{command: serial_write, script: "{name}.2\\n", {reply}}}
      - {{command: serial_write, script: "{name}.clean\\n", {reply}, kind: cleanup}}
"""
REPLY = 'encoding: text, echo: keep, until: "\\n", timeout_ms: 300000'


class Lab(ExitStack):
    def __init__(self, root, device, bench_name):
        super().__init__()
        self.root = root
        self._device, self._bench_name = device, bench_name
        self._devices = []
        (root / "scenario.toml").write_text("")

    def cases(self, count):
        for name in (f"c{number}" for number in range(count)):
            (self.root / f"{name}.yaml").write_text(CASE.format(name=name, reply=REPLY))

    def procedure(self, source):
        test = "## wait: Wait\n\nIt waits.\n\nSteps:\n\n1. Begin.\n"
        (self.root / "package.md").write_text(f"# {self.root.name}: A lab\n\n{test}")
        (self.root / "wait.py").write_text(source)

    def bench(self, name, behave=echo, port=None, **settings):
        """Add a bench with a device of its own, and return its full name."""
        self._devices.append(device := self._device(behave))
        name = self._bench_name(name)
        with (self.root / "scenario.toml").open("a") as file:
            print(f'[bench.{name}]\nparameters.SERIAL_PORT = "{port or device.port}"', file=file)
            for key, value in settings.items():
                print(f"{key} = {json.dumps(value)}", file=file)
        return name

    @property
    def frames(self):
        frames = [frame.decode() for device in self._devices for frame in device.frames]
        assert len(frames) == len(set(frames)), "a step ran twice"
        return frames

    def start(self, *options, prelude=""):
        return self.call("run", "--bench", "all", "--format", "json", *options, prelude=prelude)

    def call(self, *arguments, prelude=""):
        command = [*scenario_after(prelude), *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        run = self.enter_context(subprocess.Popen(command, cwd=self.root, text=True, **pipes))
        self.callback(run.kill)
        return run

    def run(self, *options, prelude=""):
        return finish(self.start(*options, prelude=prelude))

    def stored(self):
        command = [SCENARIO, "report", "--format", "json"]
        return json.loads(subprocess.run(command, cwd=self.root, capture_output=True).stdout)[
            "results"
        ]


def finish(run):
    """A run's exit status, its results, and what it said on standard error."""
    output, errors = run.communicate(timeout=120)
    assert "Traceback" not in errors, errors
    return run.returncode, json.loads(output)["results"] if output else None, errors


def outcomes(items):
    return [item["outcome"] for item in items]


def unless(frame, act):
    """A device that echoes, but for one frame, at which it acts."""
    return lambda device, line: act() if line == frame else echo(device, line)


def after(event):
    """A device that echoes once the event is set, which keeps its bench from taking every case."""
    return lambda device, line: event.wait(120) and echo(device, line)
