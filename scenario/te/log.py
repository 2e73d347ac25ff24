"""TE's XML log, plain or compressed, read as a stream of iterations."""

import bz2
import gzip
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

from scenario.core.findings import Finding, Refusal
from scenario.te.iteration import REMARKS_OF_TRC, TAGS_USER, Iteration, text_of, time_of

# Plain messages that say nothing of steps, failures, tags or the run's beginning and end.
_OF_NO_USE = re.compile(
    rb'<msg level="(?!ERROR)\w++" entity="(?!Dispatcher|Logger|Tester)[^"<]*+" '
    rb'user="(?!Step|SubStep)[^<>]*+>[^<]*+(?<!rc=EFAIL)</msg>'
)
# A step needs none of its attributes, but for the one with which a test begins.
_STEP_TAG = re.compile(
    rb'<msg level="RING" entity="[^"<]*+" user="'
    rb'(?:SubStep|Step(?:Push|Next|Pop)?)"[^<>]*+>(?!Test start)'
)
_MAX_DEPTH = 200  # of elements; each package or session takes two

_MAX_MESSAGE = 2**25  # bytes
_PIECE = 2**16
_BY_MAGIC: dict[bytes, Callable[[BufferedReader], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_NO_LOG = (
    "this is not the XML of a TE log, plain or compressed with gzip, bzip2 or xz; "
    "make that with: rgt-proc-raw-log --raw-log=tmp_raw_log --no-sniff-log --xml=log.xml"
)


class LogReader:
    """Gives each iteration as it ends. The attributes are final once all have been taken.

    The parser builds a tree, of which all that is complete is read and dropped after each piece.
    """

    def __init__(self) -> None:
        self.digest = sha256()
        self.started: float | None = None
        self.tags: dict[str, str] = {}  # TRC's, with their values
        self.expression = ""  # of the requirements by which the Tester chose the iterations
        self.faults: dict[str, None] = {}  # of packages and sessions, each once
        self.cut = ""  # why the log is not whole
        self._iteration: Iteration | None = None
        self._last = Element("msg")
        self._told = {*REMARKS_OF_TRC}  # a package repeats the remarks on what is in it

    @property
    def finished(self) -> float | None:
        return time_of(self._last)

    def read(self, pieces: Iterable[bytes]) -> Iterator[Iteration]:
        builder = TreeBuilder()
        top, parser = builder.start("top", {}), XMLParser(target=builder)
        message_size = 0
        try:
            for piece in pieces:
                self.digest.update(piece)
                message_size = 0 if b"</" in piece else message_size + len(piece)
                if message_size > _MAX_MESSAGE:
                    raise CutOff(f"a message is over {_MAX_MESSAGE >> 20} MiB")
                parser.feed(_without_useless_messages(piece))
                yield from self._take(top, (), complete=False)
            parser.close()
        except (ParseError, CutOff) as error:
            self.cut = f"the log is cut off or damaged: {str(error).partition(', column')[0]}"
            builder.start("cut", {})  # it lands in the innermost open element, after all complete
        yield from self._take(top, (), complete=not self.cut)
        if self._iteration and self._iteration.has_meta:
            self._iteration.status, self._iteration.error = "INCOMPLETE", "the log ends within it"
            yield self._iteration

    def _take(
        self, parent: Element, packages: tuple[str, ...], complete: bool, depth: int = 0
    ) -> Iterator[Iteration]:
        """Read the children of an element. Unless it is complete, its last one may not be."""
        if depth > _MAX_DEPTH:
            self.cut = "the log is damaged: its elements are nested too deep"
            parent.clear()
        unfinished = None if complete or not len(parent) else parent[-1]
        for child in parent:
            done = child is not unfinished
            if child.tag == "logs":
                self._take_messages(child, done)
            elif child.tag == "test":
                if not (self._iteration and self._iteration.element is child):
                    self._iteration = Iteration(child, packages)
                iteration = self._iteration
                self._take_parts(child, iteration, done)
                if done:
                    self._iteration = None
                    iteration.started = iteration.started or self.finished
                    self._told.add(iteration.error)
                    yield iteration
            elif child.tag != "meta":
                inner = (*packages, child.get("name", "")) if child.tag == "pkg" else packages
                yield from self._take(child, inner, done, depth + 1)
                if done and child.tag in ("pkg", "session"):
                    self._end_of_group(child, "/".join(inner))
        parent[:] = [] if unfinished is None else [unfinished]

    def _take_parts(self, test: Element, iteration: Iteration, complete: bool) -> None:
        unfinished = None if complete or not len(test) else test[-1]
        for part in test:
            if part.tag == "logs":
                self._take_messages(part, part is not unfinished)
            elif part.tag == "meta" and part is not unfinished:
                iteration.take_meta(part)
        test[:] = [] if unfinished is None else [unfinished]

    def _take_messages(self, logs: Element, complete: bool) -> None:
        messages = logs[:] if complete else logs[:-1]
        if not messages:
            return
        del logs[: len(messages)]
        self.started = self.started or time_of(messages[0])
        self._last = messages[-1] if messages[-1].get("ts_val") else self._last
        if self._iteration:
            messages = self._iteration.take_messages(messages)
        for message in messages:
            if message.get("user") == TAGS_USER:
                self._take_tags(text_of(message))
            elif message.get("user") == "Target Requirements":
                self.expression = text_of(message)

    def _take_tags(self, text: str) -> None:
        """Read TRC's tags, which the dispatcher lists as words and the Tester as JSON."""
        if not text.startswith("{"):
            for word in text.split():
                name, _, value = word.partition(":")
                self.tags[name] = value
            return
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            for tag in json.loads(text)["tags"]:
                self.tags[str(tag["name"])] = str(tag.get("value", ""))

    def _end_of_group(self, group: Element, name: str) -> None:
        error = group.get("err", "")
        if group.get("result") == "INCOMPLETE":
            self.cut = self.cut or f"the Tester did not finish {name}"
        elif error not in self._told:
            self._told.add(error)
            self.faults[f"{name}: {error}"] = None


def _without_useless_messages(piece: bytes) -> bytes:
    """Drop what is of no use, which is most of a log. That is far quicker than to parse it."""
    piece = _STEP_TAG.sub(b'<msg user="Step">', piece.replace(b"<br/>", b"&#10;"))
    return _OF_NO_USE.sub(b"", piece)


class CutOff(Exception):
    """The compressed stream ends early, or the log cannot be read on."""


def pieces_of(file: BufferedReader, path: Path) -> Iterator[bytes]:
    """Give the text of a log. Raises a Refusal for any other file, before it gives an element."""
    decompress = _BY_MAGIC.get(file.peek(2)[:2])
    text = decompress(file) if decompress else file
    opening = _LogOpening(path)
    try:
        while piece := text.read1(_PIECE):
            opening.check(piece)
            yield piece
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        if opening.is_log:
            raise CutOff(str(error)) from error
    if not opening.is_log:
        raise Refusal(Finding("unreadable", _NO_LOG, path))


class _LogOpening:
    """Reads up to the first element, which is as far as XML may declare entities."""

    def __init__(self, path: Path) -> None:
        self.is_log = False
        self._path = path
        self._parser = expat.ParserCreate()
        self._parser.StartDoctypeDeclHandler = self._doctype
        self._parser.StartElementHandler = self._element

    def check(self, piece: bytes) -> None:
        try:
            if not self.is_log:
                self._parser.Parse(piece)
        except (expat.ExpatError, LookupError, ValueError):  # the last two: an unknown encoding
            if not self.is_log:
                raise self._refusal(_NO_LOG) from None

    def _doctype(self, *_: object) -> None:
        raise self._refusal("TE writes no DOCTYPE, and its entities are not expanded; remove it")

    def _element(self, name: str, _: object) -> None:
        if not (self.is_log or name.endswith("log_report")):
            raise self._refusal(_NO_LOG)
        self.is_log = True

    def _refusal(self, message: str) -> Refusal:
        return Refusal(Finding("unreadable", message, self._path, self._parser.CurrentLineNumber))
