"""A run as JSON: the record, with bytes spelt as the extractors name them."""

import json
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import asdict

from scenario.core.position import Position
from scenario.reports.steps import as_hex, as_text, display_of
from scenario.results.record import (
    Attachment,
    Record,
    RecordedBytes,
    ReplyRecord,
    Result,
    Run,
    StepRecord,
    Traffic,
)
from scenario.results.verdict import flaky, tally, verdict
from scenario.steps.expect.extractors import EXTRACTORS

_TEXT_FIELDS = ("text", "raw")


def as_json(run: Run) -> Iterator[str]:
    """Yield the text in pieces, so that only one result's steps are in memory at a time."""
    head = json_text(
        {
            **run_facts(run),
            "outcome": verdict(run),
            "counts": tally(run.results),
            "flaky": [
                {
                    "capability": one.capability.id,
                    "target": one.target,
                    "combination": one.combination,
                }
                for one in flaky(run.results)
            ],
        }
    )
    yield head.removesuffix("}\n")
    for key, results in ("results", run.results), ("setups", run.setups):
        yield f', "{key}": ['
        for number, result in enumerate(results):
            separator = ", " if number else ""
            yield separator + json_text(_with_steps(result)).removesuffix("\n")
        yield "]"
    yield "}\n"


def json_text(data: object) -> str:
    """Plain data and records as one line. With an indent, Python's encoder is five times slower."""
    return json.dumps(data, default=_plain) + "\n"


def run_facts(run: Run) -> dict[str, Any]:
    """All of a run but its results."""
    facts = asdict(run) | {"started": iso_time(run.started), "finished": iso_time(run.finished)}
    del facts["results"], facts["setups"]
    return {"run": facts.pop("id"), **facts}


def result_facts(result: Result) -> dict[str, Any]:
    """All of a result but its steps."""
    definition, facts = asdict(result.capability), asdict(result)
    del facts["steps"]
    started, capability = iso_time(result.started), definition.pop("id")
    return {**facts, "started": started, "capability": capability, "definition": definition}


def iso_time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _plain(record: Record | Position[str]) -> object:
    """Turn a record that `json` meets into plain data."""
    match record:
        case Position():
            return {"path": record.path, "line": record.line} if record.path else None
        case RecordedBytes():
            return as_hex(record)
        case Traffic(data=data):
            facts = asdict(record) | {"text": as_text(data.data)}
            return {"hex": facts.pop("data"), **facts}
        case Attachment(name, data, truncated):
            encoded = b64encode(data).decode()
            return {"name": name, "size": len(data), "truncated": truncated, "base64": encoded}
    return asdict(record)


def _with_steps(result: Result) -> dict[str, Any]:
    return {**result_facts(result), "steps": list(map(_step, result.steps))}


def _step(step: StepRecord) -> dict[str, Any]:
    return asdict(step) | {
        "step": step.step[-1] if step.step else None,
        "parents": step.step[:-1],
        "reply": step.reply and _reply(step.reply, display_of(step).json_keys),
    }


def _reply(reply: ReplyRecord, keys: tuple[str, ...]) -> dict[str, Any]:
    facts: dict[str, Any] = {"elapsed_ms": reply.elapsed_ms, "timed_out": reply.timed_out}
    raw = reply.as_raw(from_port="raw" in keys)  # only a port's reply has both `text` and `raw`
    for key in keys:
        if key in ("stdout", "stderr"):  # untouched, as a script's reply has no `raw` here
            facts[key] = as_text(raw.data if key == "stdout" else raw.stderr)
        elif key in _TEXT_FIELDS:
            text = str(EXTRACTORS[key].read(raw))
            facts[key] = as_text(text.encode(errors="surrogateescape"))
        elif key == "length":
            facts[key] = EXTRACTORS[key].read(raw)
        elif key == "hex":  # the record knows which digits to star
            facts[key] = reply.output
        else:
            facts[key] = getattr(reply, key, getattr(raw, key, None))
    if not keys and reply.output.data:
        facts["text"] = as_text(reply.output.data)
        with suppress(ValueError, RecursionError):  # a masked number is no JSON any more
            facts["json"] = json.loads(facts["text"], parse_constant=str)
    if not keys and reply.exit_code is not None:
        facts["exit_code"] = reply.exit_code
    return {
        **reply.details,
        **facts,
        "masked": reply.output.masked,
        "truncated": reply.output.truncated,
    }
