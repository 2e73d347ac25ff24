"""Carrying out one case, of either language, from its first record to its result."""

import time
from typing import NamedTuple

from scenario.bench.waiting import milliseconds
from scenario.results.record import Result
from scenario.run.execute.case_file import follow
from scenario.run.execute.ledger import Ledger
from scenario.run.execute.masking import Masker
from scenario.run.execute.procedure import Procedure
from scenario.run.execute.redaction import redacted
from scenario.run.execute.session import Session
from scenario.run.execute.sources import ReplySource
from scenario.run.execute.tracker import Tracker
from scenario.run.model import Emit, Job, Program
from scenario.steps.binding import Binding
from scenario.steps.command import Context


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
    ledger = Ledger(variant.outline, ready.masker, emit)
    session = Session(ready.binding, ready.context, source, ledger)
    tracker = Tracker(session, variant.body)
    procedure = Procedure(session, tracker, ready.job.target)
    with tracker.to_the_end():
        if isinstance(variant.body, Program):
            from scenario.run.python.function import call

            call(variant.body, variant.id, procedure, tracker)
        else:
            follow(variant.body, procedure, tracker)
    result = result.ended(*ledger.ending(variant.drift, variant.known_failure))._replace(
        known=variant.known_failure, overridden=session.overridden()
    )
    if result.outcome == "error" and not session.tried_a_command:
        result = result._replace(started=None)  # no attempt: it says nothing of the product
    result = result._replace(procedure="", elapsed_ms=milliseconds(start, time.perf_counter()))
    emit(result := redacted(result, ledger.masker))
    if ledger.abort:
        raise ledger.abort
    return result
