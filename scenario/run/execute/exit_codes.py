"""A command's exit code other than 0, which fails its step unless the procedure judges it."""

import re

from scenario.results.record import Expectation, StepRecord
from scenario.steps.expect.paths import parse_extractor

# These exit codes are the shell's own, and blame the bench.
_NOT_STARTED: dict[int | None, str] = {126: "could not be run", 127: "was not found"}
# But dash also answers 127 when it is only asked whether there is such a command.
_LOOKUP = re.compile(r"\s*(?:command +-[vV]|type) (?:[^;&|\n]|(?<=>)&)*\s*")


def was_started(step: StepRecord) -> bool:
    """Whether a script's exit code is its commands' own."""
    return not _why_not_started(step) or bool(_LOOKUP.fullmatch(step.script))


def is_judged_by(expectation: Expectation, extractor: str, step: StepRecord) -> bool:
    """Whether an expectation takes the exit code of a step upon itself."""
    if expectation.actual is None or parse_extractor(extractor).field != "exit_code":
        return False
    return was_started(step) or (expectation.passed and expectation.matcher in ("equals", "one_of"))


def failed_by_exit(step: StepRecord) -> StepRecord:
    """Make a step what it is if nothing judges its exit code."""
    reason = f"the script exited with {_code(step)}"
    if cause := _why_not_started(step):
        reason += f", as a command in it {cause}"
    reason = "; ".join(filter(None, (reason, step.reason)))
    return step._replace(outcome="error" if cause else "failed", reason=reason)


def _why_not_started(step: StepRecord) -> str:
    """Tell what a code of the bench's shell means. That of a device's shell is the product's."""
    return "" if step.request.data else _NOT_STARTED.get(_code(step), "")


def _code(step: StepRecord) -> int | None:
    return step.reply.exit_code if step.reply else None
