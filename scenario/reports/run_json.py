"""A run as JSON: the record, with bytes spelt as the extractors name them."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from scenario.reports import captures
from scenario.results.record import Location, ReplyRecord, Result, Run, StepRecord
from scenario.results.verdict import tally, verdict


def as_json(run: Run) -> str:
    facts = {**run_facts(run), "outcome": verdict(run), "counts": tally(run.results)}
    return json_text({**facts, "results": [_whole(result) for result in run.results]})


def json_text(data: object) -> str:
    return json.dumps(data) + "\n"  # with an indent, Python's encoder is five times slower


def run_facts(run: Run) -> dict[str, Any]:
    facts = run._asdict() | {"started": _time(run.started), "finished": _time(run.finished)}
    facts["requested"] = run.requested._asdict()
    facts["log"] = run.log and run.log._asdict()
    del facts["results"], facts["setups"]
    return {"run": facts.pop("id"), **facts}


def result_facts(result: Result) -> dict[str, Any]:
    """All of a result but its steps."""
    wording = result.capability._asdict() | {"source": _place(result.capability.source)}
    facts = result._asdict() | {"started": _time(result.started), "source": _place(result.source)}
    del facts["steps"]
    return {**facts, "capability": wording.pop("id"), "definition": wording}


def _whole(result: Result) -> dict[str, Any]:
    return {**result_facts(result), "steps": [_step(step) for step in result.steps]}


def _step(step: StepRecord) -> dict[str, Any]:
    return step._asdict() | {
        "step": step.step[-1] if step.step else None,
        "parents": step.step[:-1],
        "request": captures.as_hex(step.request),
        "reply": _reply(step.command, step.reply) if step.reply else None,
        "expectations": [e._asdict() | {"source": _place(e.source)} for e in step.expectations],
        "attachments": [{"name": a.name, "hex": a.data.hex()} for a in step.attachments],
        "source": _place(step.source),
        "described": _place(step.described),
    }


def _reply(command: str, reply: ReplyRecord) -> dict[str, Any]:
    output, text = reply.output, captures.as_text(reply.output)
    facts: dict[str, Any] = {"elapsed_ms": reply.elapsed_ms, "timed_out": reply.timed_out}
    if command == "shell":
        facts |= {"stdout": text, "stderr": captures.as_text(reply.stderr)}
        facts |= {"exit_code": reply.exit_code, "stderr_truncated": reply.stderr.truncated}
    elif command == "serial_write":
        facts |= {"hex": captures.as_hex(output), "text": text, "length": len(output.data)}
        facts |= {"before": captures.as_hex(reply.before), "after": captures.as_hex(reply.after)}
        facts["lost"] = reply.lost
    elif text:
        facts["text"] = text
        with suppress(ValueError):  # a masked number is no JSON any more
            facts["json"] = json.loads(text)
    return {**facts, "masked": output.masked, "truncated": output.truncated}


def _place(position: Location) -> dict[str, Any] | None:
    return position._asdict() if position.path else None


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
