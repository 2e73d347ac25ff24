"""Noting what a piece of work looks at, so that the cache knows when its result is out of date."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256

# By a question, such as "read PATH", a digest of its answer.
Inputs = dict[str, bytes]

_noted: ContextVar[Inputs | None] = ContextVar("noted", default=None)


@contextmanager
def noting() -> Iterator[Inputs]:
    """Collect the inputs of a block. They count for any block around it as well."""
    inputs: Inputs = {}
    token = _noted.set(inputs)
    try:
        yield inputs
    finally:
        _noted.reset(token)
        adopt(inputs)


def note(verb: str, subject: object, answer: bytes) -> None:
    if (noted := _noted.get()) is not None:
        _enter(noted, f"{verb} {subject}", sha256(answer).digest())


def adopt(inputs: Inputs) -> None:
    """Count inputs that were noted elsewhere, such as in another process."""
    if (noted := _noted.get()) is not None:
        for question, digest in inputs.items():
            _enter(noted, question, digest)


def _enter(noted: Inputs, question: str, digest: bytes) -> None:
    if noted.setdefault(question, digest) != digest:
        noted[question] = b""  # it changed during the work, so no answer will do
