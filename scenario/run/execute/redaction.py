"""Making a record fit to leave its case: every secret in it is masked, whichever field has it."""

from collections.abc import Container, Mapping
from typing import Any

from msgspec.structs import asdict, replace

from scenario.core.position import joined
from scenario.reports.steps import where_to_look
from scenario.results.record import Expectation, Record, RecordedBytes, Result, StepRecord
from scenario.run.execute.masking import Masker, starred
from scenario.steps.actions import ACTION_KEYS, KINDS, keys_of
from scenario.steps.commands import COMMANDS
from scenario.steps.expect.matchers import MATCHERS
from scenario.steps.model import Action

MAX_ACTUAL = 10_000  # characters; the whole reply is in the record anyway

# Our own words and the suite's. Stars in them would break the record, and spell out the secret.
_NEVER_SECRET = frozenset(
    {
        *("outcome", "cause", "role", "source", "described"),
        *("capability", "target", "variant", "project", "bench", "procedure_hash"),
        *("secrets", "from_bench", "from_case", "overridden", "scripts"),
    }
)
_OUR_WORDS: dict[str, Container[object]] = {
    "kind": KINDS,
    "command": COMMANDS.built_in,
    "matcher": MATCHERS.built_in,
}
_UNDECODED = {0xDC00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)}


def masked_result(result: Result, masker: Masker) -> Result:
    """Mask every secret in a result."""
    safe: Result = _masked(result, masker) if masker else result
    return safe


def masked_step(step: StepRecord, masker: Masker) -> StepRecord:
    """Mask a step, and only then shorten its values, lest half a secret be left."""
    if masker:
        safe: StepRecord = _masked(step, masker)
        safe = replace(safe, options=_with_masked_keys(safe.options, step.command, masker))
        # The markdown's own words are no secret, and stars in them would spell one out.
        step = replace(safe, step=step.step) if step.described.path else safe
    for judged in step.expectations:
        if judged.actual and (len(judged.actual) > MAX_ACTUAL or not judged.actual.isascii()):
            step = replace(step, expectations=tuple(map(_shortened, step.expectations)))
            break
    return step


def _is_ours(field: str, value: object) -> bool:
    return field in _NEVER_SECRET or (field in _OUR_WORDS and value in _OUR_WORDS[field])


def _with_masked_keys(options: Mapping[str, str], command: str, masker: Masker) -> dict[str, str]:
    """Mask the keys that a command does not have, since a procedure may pass anything for one."""
    known = {*ACTION_KEYS, *keys_of(Action(0, {"command": command}))}
    return {key if key in known else masker.text(key): value for key, value in options.items()}


def _masked(value: Any, masker: Masker) -> Any:
    if isinstance(value, str):
        return masker.text(value)
    if isinstance(value, bytes):
        return starred(value, masker.spans(value))
    if isinstance(value, RecordedBytes):  # the stream that they were cut from may have given spans
        spans = joined([*value.masked, *masker.spans(value.data)])
        return replace(value, data=starred(value.data, spans), masked=spans) if spans else value
    if isinstance(value, Record):
        fields = ((name, item) for name, item in asdict(value).items() if item)
        return replace(value, **{k: _masked(v, masker) for k, v in fields if not _is_ours(k, v)})
    if isinstance(value, dict):
        return {key: _masked(item, masker) for key, item in value.items()}
    return tuple(_masked(item, masker) for item in value) if isinstance(value, tuple) else value


def _shortened(judged: Expectation) -> Expectation:
    """Keep the start of a long value, or the part that does not meet the expectation."""
    if (actual := judged.actual) is None:
        return judged
    at = 0 if judged.passed else where_to_look(judged.expected, actual)
    start = at - MAX_ACTUAL // 2 if at > MAX_ACTUAL - 100 and len(actual) > MAX_ACTUAL else 0
    shown = actual[start : start + MAX_ACTUAL].translate(_UNDECODED)
    shown = shown.encode(errors="backslashreplace").decode()
    prefix = "..." if start else ""
    suffix = f"... ({len(actual):,} characters)" if len(actual) > MAX_ACTUAL else ""
    return replace(judged, actual=prefix + shown + suffix, actual_from=start)
