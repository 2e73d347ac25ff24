from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from scenario.bench.driver import DEFAULT_TIMEOUT_MS, BenchError, RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class Shell(Request, frozen=True):
    """Run `sh -ec script`. Values travel in `variables`, which are added to its environment.

    A command that fails inside a pipeline is the reply's `failure`, and gives it its exit code.
    """

    name = "shell"

    script: str
    variables: Mapping[str, str] = {}
    timeout_ms: int = DEFAULT_TIMEOUT_MS
    private: bool = False  # the script holds a secret, so it stays off the command line

    def perform(self, bench: "LocalDriver") -> RawReply:
        if "|" in self.script:
            return self._run_watched(bench)
        return self._run(bench, self.script, self.variables)

    def _run_watched(self, bench: "LocalDriver") -> RawReply:
        from tempfile import TemporaryDirectory

        from scenario.bench.shell.pipelines import FOLDER_VARIABLE, WatchedScript
        from scenario.bench.shell.tree import Unreadable

        try:
            script = WatchedScript(self.script)
        except Unreadable as error:
            raise BenchError(f"{error}, so the statuses in its pipelines cannot be told") from None
        if not script.watched:
            return self._run(bench, self.script, self.variables)
        with TemporaryDirectory(prefix="scenario-", ignore_cleanup_errors=True) as folder:
            reply = self._run(bench, script.text, {**self.variables, FOLDER_VARIABLE: folder})
            lost = script.lost_status(Path(folder))
        if lost is None or reply.failure:
            return reply
        failure = f"{lost}; where that is meant, write {{ cmd || true; }}"
        return replace(reply, failure=failure, exit_code=lost.status)

    def _run(self, bench: "LocalDriver", script: str, variables: Mapping[str, str]) -> RawReply:
        if self.private:
            script, variables = 'eval "$SCENARIO_SCRIPT"', {**variables, "SCENARIO_SCRIPT": script}
        reply = bench.processes.run(script, variables, bench.deadline(self.timeout_ms))
        if reply.exit_code is None:
            return replace(reply, failure=f"the script did not end within {self.timeout_ms} ms")
        return reply
