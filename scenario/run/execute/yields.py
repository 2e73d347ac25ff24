"""What an action yields besides its verdict: captured values, and an attached file."""

from collections.abc import Mapping

from scenario.bench.driver import BenchError
from scenario.results.record import StepOutcome, StepRecord
from scenario.run.execute.judging import kept_for, shown_value
from scenario.run.execute.masking import MASK, Masker
from scenario.run.execute.sources import Answer, ReplySource, needs_bench
from scenario.steps.expect.expectations import CUT, is_cut
from scenario.steps.expect.paths import ValuePath, extract
from scenario.steps.expect.values import Missing, as_text, without_line_end
from scenario.steps.placeholders import Unusable


def with_captures(
    step: StepRecord, paths: Mapping[str, ValuePath], answer: Answer | None
) -> tuple[StepRecord, dict[str, str]]:
    """Take values from a reply. The step has them as they may be shown, or else why it cannot."""
    values, shown = {}, {}
    for name, path in paths.items():
        try:
            values[name], shown[name] = _captured(path, answer)
        except (AssertionError, Unusable) as error:
            outcome: StepOutcome = "failed" if isinstance(error, AssertionError) else "error"
            return step._replace(outcome=outcome, reason=f"{name} was not captured: {error}"), {}
    return step._replace(captured=shown), values


def _captured(path: ValuePath, answer: Answer | None) -> tuple[str, str]:
    if answer is None:
        raise Unusable("there is no reply")
    found = extract(path, answer.raw)
    if is_cut(path, answer.raw) and found.if_longer != "same":
        raise Unusable(CUT)
    if isinstance(found.value, Missing) or found.value is None:
        if answer.replayed and kept_for(path, answer).masked:
            raise Unusable(needs_bench("the reply holds a masked secret"))
        raise AssertionError(found.value.reason if found.value else "the value is null")
    value, shown = str(without_line_end(as_text(found.value))), shown_value(path, found, answer)
    if answer.replayed and kept_for(path, answer).masked and (shown == MASK or "*" in value):
        raise Unusable(needs_bench("it holds a masked secret"))
    return value, str(shown)


def with_attachment(step: StepRecord, path: str, source: ReplySource, masker: Masker) -> StepRecord:
    """Fetch a file from the bench, also for a step that went wrong, whose fault comes first."""
    try:
        attached = source.fetch(path)
    except BenchError as error:
        if step.outcome != "passed":
            return step
        return step._replace(outcome="error", reason=f"nothing was attached: {error}")
    if masker:
        from scenario.run.execute.packed import masked_inside

        attached = masked_inside(attached, masker)
    return step._replace(attachments=(attached,))
