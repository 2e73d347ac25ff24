"""Where a worker's replies come from. The classes here give none, which is what a dry run needs.

`live.py` gets them from a bench, and `replay.py` from a stored run.
"""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from scenario.bench.driver import BenchError, RawReply
from scenario.bench.requests import HoldAbsent, Request
from scenario.results.record import Attachment, Expectation, ReplyRecord, StepRecord, Traffic
from scenario.run.benches import Bench
from scenario.run.execute.masking import Masker
from scenario.run.model import Case
from scenario.run.plan.preparing import PreparedCase, SetupState
from scenario.steps.binding import Binding
from scenario.steps.command import Call


class Answer(Struct, frozen=True):
    """The reply to one action."""

    raw: RawReply  # what is judged
    record: ReplyRecord  # what is kept, with the spans of its secrets marked
    replayed: bool = False  # so `raw` has stars where `record` has
    request: Request | None = None  # that it answers


class PortLost(BenchError):
    """A port vanished in the middle of an exchange."""

    def __init__(self, message: str, record: ReplyRecord) -> None:
        super().__init__(message)
        self.record = record  # of the device's last words


class BetweenCases(Struct, frozen=True):
    """What happened on the ports that setups keep open, while no case was running."""

    is_disturbed: bool = False  # one of them was closed, or has vanished
    alarm: str = ""  # a device has said what `fail_on` names
    transcript: tuple[Traffic, ...] = ()  # of that


def needs_bench(reason: str) -> str:
    """Word why a stored run cannot give an answer."""
    return f"needs a bench: {reason}"


class CaseReplies:
    """The replies of one case."""

    is_stored = False  # so another attempt would bring no other reply
    alarm = ""  # why the case fails whatever else happens: a device said what is forbidden
    error = ""  # why the case is an error whatever else happens, as when `fail_on` was not watched
    silence_ms = 0.0  # spent waiting for the silence that ends a reply
    is_silent = False  # a wait has timed out, and no byte was received in the whole case
    absences: tuple[HoldAbsent, ...] = ()  # all that the case has asked to hold
    unopened_port = ""  # a port that could not be opened
    scripts: Mapping[str, str] = {}  # the hash of each file of the suite that the case has run

    def exchange(self, step: StepRecord, call: Call, went_wrong: bool) -> Answer:
        """Get the reply to a call, or raise BenchError. `went_wrong` is about the case so far."""
        raise BenchError("there is no bench")

    def hold_absent(self, absence: HoldAbsent, met: Expectation) -> str:
        """Keep a step's absence holding after its reply. Tells why it fails at once, if it does.

        Raises BenchError if that cannot be told.
        """
        return ""

    def drop_absences(self, keeping: int) -> None:
        """End all but so many of the first `absences`, as the attempt that met them is dropped."""

    def fetch(self, path: str) -> Attachment:
        """Get a file from the bench, or raise BenchError."""
        raise BenchError("there is no bench")

    def mask_with(self, masker: Masker) -> None:
        """Use this masker from now on, as the case has captured a secret or a part of one."""

    def might_hold_later(self, attempt: Sequence[StepRecord]) -> bool:
        """Whether only the lack of a bench keeps a failed attempt from being made again."""
        return False

    def take_transcript(self) -> tuple[Traffic, ...]:
        """Take what has gone through the ports since the last time, with its secrets masked."""
        return ()

    def end_case(self, went_wrong: bool) -> tuple[Traffic, ...]:
        """End the case, and take the last of its transcript. May raise BenchError."""
        return ()


class ReplySource:
    """A bench, or what stands in for one. It can be pickled until it is connected."""

    has_device = False  # so a case that goes wrong leaves it in an unknown state

    def __init__(self, bench: Bench, masker: Masker) -> None:
        self.bench = bench
        self.masker = masker  # finds all the secrets of the run
        self.learnt_secrets: frozenset[str] = frozenset()  # of those, what its cases have captured
        self.on_secrets: Callable[[Masker], None] | None = None  # is given each new `masker`

    @property
    def lost(self) -> str:
        """Say why the bench is out of reach, once it is."""
        return ""

    def import_driver(self) -> None:
        """Import what `connect` needs, so that each worker that is forked need not."""

    def connect(self, keeps_waiting: Callable[[str], bool]) -> bool:
        """Reach the bench and lock it, or raise BenchError. False if we gave up waiting for it.

        While another run has the bench, `keeps_waiting` is asked again and again, with its name.
        """
        return True

    def bind(self, case: Case, state: SetupState) -> Binding:
        """Give a case's parameters their values. What setups captured counts as the bench's."""
        assert case.job is not None
        return case.job.bind({**self.bench.parameters, **state.values}, state.hidden)

    def begin_case(self, case: PreparedCase) -> CaseReplies:
        return CaseReplies()

    def check_kept_ports(self) -> BetweenCases:
        """Take what the kept ports have said since the last case, so that it answers nothing."""
        return BetweenCases()

    def release(self) -> BetweenCases:
        """Close the ports and end the processes that the latest setup has kept."""
        return BetweenCases()

    def close(self) -> None:
        """Let go of the bench."""
