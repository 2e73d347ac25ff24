"""Running a script, and telling a failure of its commands from a fault of the script itself."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from msgspec.structs import replace

from scenario.bench.driver import BenchError, RawReply
from scenario.bench.shell.interpreter import shell_of
from scenario.bench.shell.tree import Unreadable
from scenario.bench.shell.watching import FOLDER_VARIABLE, LostStatus, WatchedScript

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver
    from scenario.bench.requests import Shell


def run_script(request: "Shell", bench: "LocalDriver") -> RawReply:
    """Run a script in its shell. Raises BenchError if it is not well formed."""
    try:
        shell, script = shell_of(request.script), WatchedScript(request.script)
    except Unreadable as error:
        raise BenchError(str(error)) from None

    def run(variables: Mapping[str, str]) -> RawReply:
        text = script.text
        if request.private:
            text, variables = 'eval "$SCENARIO_SCRIPT"', {**variables, "SCENARIO_SCRIPT": text}
        return bench.processes.run(text, variables, bench.deadline(request.timeout_ms), shell)

    if script.needs_folder:
        with TemporaryDirectory(prefix="scenario-", ignore_cleanup_errors=True) as folder:
            reply = run({**request.variables, FOLDER_VARIABLE: folder})
            lost = script.lost_status(Path(folder))
            if reply.exit_code == 1 and (line := script.forbidden_line(Path(folder))):
                cause = f"the command after ! succeeded, on line {line} of the script"
                reply = replace(reply, details={"ended": cause})
    else:
        reply, lost = run(request.variables), None
    if reply.exit_code is None:
        return replace(reply, failure=f"the script did not end within {request.timeout_ms} ms")
    if reply.exit_code:
        _refuse_bad_syntax(request.script, shell)
    return _with_lost_status(reply, lost) if lost else reply


def _refuse_bad_syntax(script: str, shell: tuple[str, ...]) -> None:
    """Ask the shell itself, as it may know less syntax than our grammar does."""
    if "extglob" in script:  # which changes the syntax as the script runs
        return
    text = script.encode(errors="surrogateescape")
    verdict = subprocess.run([*shell, "-n"], input=text, capture_output=True, check=False)
    if verdict.returncode:
        said = verdict.stderr.decode(errors="replace").partition("\n")[0]
        raise BenchError(f"the script is not well formed: {said}")


def _with_lost_status(reply: RawReply, lost: LostStatus) -> RawReply:
    if lost.kind in ("piped", "substituted", "job"):
        within = "$(...)" if lost.kind == "substituted" else "a pipeline"
        failure = f"{lost.command} exited with {lost.status} in {within}, {lost.place}"
        remedy = "where that is meant, write { cmd || true; }"
        return replace(reply, failure=f"{failure}; {remedy}", exit_code=lost.status)
    if lost.kind == "test" and lost.status == 2:
        raise BenchError(
            f"the test {lost.place} could not judge, as when a number is blank or a file is "
            "missing; where that is meant, add || true, or give grep the option -s"
        )
    return replace(
        reply, exit_code=lost.status, details={"not run": f"{lost.command}, {lost.place}"}
    )
