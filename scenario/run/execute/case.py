"""Carrying out one case, of either language, from its first record to its result."""

import time
from typing import NamedTuple

from scenario.bench.driver import BenchError
from scenario.bench.waiting import milliseconds
from scenario.core.position import NOWHERE
from scenario.results.record import Result, Traffic
from scenario.run.execute.case_file import follow
from scenario.run.execute.ledger import Ledger
from scenario.run.execute.masking import Masker
from scenario.run.execute.procedure import Procedure
from scenario.run.execute.redaction import redacted
from scenario.run.execute.session import Session
from scenario.run.execute.sources import ReplySource
from scenario.run.execute.tracker import Tracker
from scenario.run.model import Emit, Job, StepEnded
from scenario.steps.binding import Binding
from scenario.steps.command import Context
from scenario.suite.loading import Program


class Ready(NamedTuple):
    """A case that is bound, hashed and validated. If it cannot run, its result has ended."""

    job: Job
    result: Result  # not masked yet
    binding: Binding
    masker: Masker
    context: Context


def carry_out(ready: Ready, source: ReplySource, emit: Emit) -> Result:
    """Emit the result as the case begins, each step as it ends, and the result at the end.

    Ctrl-C, or a step that could not be stored, is raised only once the cleanup is done.
    """
    variant, result = ready.job.variant, ready.result
    if result.cause != "unfinished":
        emit(result := redacted(result, ready.masker))
        return result
    result, start = result._replace(started=time.time()), time.perf_counter()
    emit(redacted(result, ready.masker))
    ledger = Ledger(variant.outline, ready.masker, _with_transcripts(source, emit))
    ledger.verified = result.role != "case"  # a setup need not judge anything
    session = Session(ready.binding, ready.context, source, ledger)
    tracker = Tracker(session, variant.body)
    procedure = Procedure(session, tracker, ready.job.target)
    with tracker.to_the_end():
        if isinstance(variant.body, Program):
            from scenario.run.python.function import call

            call(variant.body, variant.functions, result.role, procedure, tracker)
        else:
            follow(variant.body, procedure, tracker)
    elapsed_ms, last_words = milliseconds(start, time.perf_counter()), _finish(source, ledger)
    result = result.ended(*ledger.ending(variant.drift, variant.known_failure))._replace(
        known=variant.known_failure,
        overridden=tuple(sorted({*result.overridden, *session.overridden()})),
    )
    if result.role == "setup":
        outcome = "error" if result.outcome == "failed" else result.outcome  # no test has failed
        result = result._replace(outcome=outcome, captured=ready.context.captured)
    if result.outcome == "error" and not session.tried_a_command:
        result = result._replace(started=None)  # no attempt: it says nothing of the product
    result = result._replace(
        procedure="", elapsed_ms=elapsed_ms, silence_ms=round(source.silence_ms), alarm=source.alarm
    )
    emit(result := redacted(result, ledger.masker)._replace(transcript=last_words))
    if ledger.abort:
        raise ledger.abort
    return result


def _with_transcripts(source: ReplySource, emit: Emit) -> Emit:
    """Make each step take along what has gone through the ports since the one before."""
    transcripts: dict[int, tuple[Traffic, ...]] = {}

    def emit_step(event: StepEnded | Result) -> None:
        assert isinstance(event, StepEnded)
        number, step = event
        if transcript := transcripts.get(number, ()) + source.transcript():
            transcripts[number] = transcript
            event = StepEnded(number, step._replace(transcript=transcript))
        emit(event)

    return emit_step


def _finish(source: ReplySource, ledger: Ledger) -> tuple[Traffic, ...]:
    """End the case on the bench, and fail it if a device has said what `fail_on` names."""
    last_words: tuple[Traffic, ...] = ()
    try:
        last_words = source.finish(troubled=ledger.trouble is not None and not ledger.abort)
    except KeyboardInterrupt as interrupt:
        ledger.stop(interrupt)
    except BenchError as error:
        ledger.refusal(str(error))
    if source.alarm and not (ledger.trouble and source.alarm in ledger.trouble.reason):
        if not ledger.abort and ledger.trouble and ledger.trouble.outcome != "failed":
            ledger.trouble = None  # the crash is the cause of whatever went wrong after it
        ledger.place = (), NOWHERE
        ledger.record(
            ledger.blank("check", NOWHERE)._replace(outcome="failed", reason=source.alarm)
        )
    return last_words
