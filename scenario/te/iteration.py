"""One run of one test with one set of parameters, as TE's log tells it."""

import re
from xml.etree.ElementTree import Element

TAGS_USER = "TRC tags"
# Any other remark of the Tester's says that a test could not do its work.
REMARKS_OF_TRC = (
    "",
    "Unexpected test result",
    "Unexpected test result(s)",
    "Unknown test/iteration",
)
BEFORE, CLEANUP = -1, -2  # where a test can be, apart from the index of one of its steps

_STEP_USERS = frozenset(("Step", "SubStep", "StepPush", "StepNext", "StepPop"))
_JUMPS = "TAPI Jumps"
_NO_MESSAGE = Element("msg")
_START, _CLEANUP = "Test start", "Test cleanup"  # TE's own macros log these as steps
_BYTES = re.compile(r"(?:<0x(?:[0189a-f][0-9a-f]|7f)>)+")
_DURATION = re.compile(r"(\d{1,9}):(\d\d?):(\d\d?(?:\.\d+)?)")
_KEY = re.compile(r"^Key: (.*)", re.MULTILINE)
_STATUS = re.compile(r"^(?=[A-Z]+(?: with verdicts:)?$)", re.MULTILINE)
_NO_DIGITS = str.maketrans("", "", "0123456789")
_KEPT_IN_FULL = 1000  # steps; from there on, a loop that goes round again is only counted
_KEPT_OF_A_KIND = 20


def text_of(element: Element) -> str:
    """Give the text of a message as it was logged."""
    text = element.text or ""
    if len(element):
        parts = ("\n" if part.tag == "br" else " ".join(part.itertext()) for part in element)
        text += "".join(own + (part.tail or "") for own, part in zip(parts, element, strict=True))
    return unescaped(text)


def unescaped(text: str) -> str:
    """Undo the `<0xe2>` that stands for each byte that is not printable ASCII."""
    return _BYTES.sub(_decoded, text) if "<0x" in text else text


def _decoded(run: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("<0x|>", "", run[0])).decode(errors="backslashreplace")


def time_of(message: Element) -> float | None:
    try:
        seconds = float(message.get("ts_val", ""))
    except ValueError:
        return None
    return seconds if 0 < seconds < 2**32 else None


class Iteration:
    """Gathers what matters of a `<test>` while its parts go by."""

    def __init__(self, element: Element, packages: tuple[str, ...]) -> None:
        self.element = element
        self.suite = packages[0] if packages else ""
        self.path = "/".join((*packages[1:], element.get("name", "")))
        self.numbered = "tin" in element.attrib  # a prologue or an epilogue is not
        self.status = element.get("result", "INCOMPLETE")
        self.error = element.get("err", "")  # the Tester's remark
        self.has_meta = False
        self.objective = ""
        self.parameters: dict[str, str] = {}
        self.verdicts: tuple[str, ...] = ()
        self.artifacts: tuple[str, ...] = ()
        self.started: float | None = None
        self.elapsed_ms = 0.0
        self.entity = ""  # its TE_TEST_NAME, if it ever began
        self.steps: list[str] = []  # their texts, in the order of logging
        self.repeats: dict[int, int] = {}  # how often more some of them were logged
        self.failed_at: int | None = None
        self.complaint = ""  # the error that it logged as it failed
        self.is_filtered = False  # its requirements kept it from running
        self._closing = _NO_MESSAGE  # the Tester's, on what TRC expected
        self._at = BEFORE
        self._searching = self.status not in ("PASSED", "SKIPPED")  # for where it failed
        self._kinds: dict[tuple[str, str], int] = {}  # how often a step came after another
        self._latest: dict[tuple[str, str], int] = {}

    def take_meta(self, meta: Element) -> None:
        self.has_meta = True
        for part in meta:
            tag = part.tag
            if tag == "params":
                self.parameters = {p.get("name", ""): unescaped(p.get("value", "")) for p in part}
            elif tag == "verdicts":
                self.verdicts = tuple(map(text_of, part))
            elif tag == "artifacts":
                self.artifacts = tuple(map(text_of, part))
            elif tag == "objective":
                self.objective = text_of(part)
            elif tag == "duration" and (time := _DURATION.fullmatch(part.text or "")):
                hours, minutes, seconds = map(float, time.groups())
                self.elapsed_ms = round((hours * 3600 + minutes * 60 + seconds) * 1000, 3)

    def take_messages(self, messages: list[Element]) -> list[Element]:
        """Read the next of its messages, and give back those that are about the whole run."""
        self.started = self.started or time_of(messages[0])
        others = []
        for message in messages:  # a log has millions, so most must fall through quickly
            user = message.get("user")
            if user in _STEP_USERS:
                self._take_step(message)
            elif user == "Run" and message.get("entity") == "Tester":
                self._closing = message
            elif user == "Requirements" and message.get("entity") == "Tester":
                self.is_filtered = text_of(message).startswith("Skipped because of expression")
            elif user == TAGS_USER:
                others.append(message)
            elif self._searching and (user == _JUMPS or message.get("level") == "ERROR"):
                self._look_for_failure(message, user)
        return others

    @property
    def ended_at(self) -> int:
        """Where it failed or, for all that the log tells, stopped."""
        return self._at if self.failed_at is None else self.failed_at

    @property
    def expectation(self) -> str:
        """What TRC expected, or nothing if it does not know the iteration or was not used."""
        expected = text_of(self._closing).partition("\nExpected results are: ")[2]
        return "" if "\nUNSPEC" in expected else expected

    @property
    def key(self) -> str:
        """The key of the expected result that came true, or else of all the expected ones."""
        general, *entries = _STATUS.split(self.expectation)
        obtained = self.status
        if self.verdicts:
            obtained += " with verdicts:" + "".join(f"\n{verdict};" for verdict in self.verdicts)
        rests = (entry.removeprefix(obtained) for entry in entries if entry.startswith(obtained))
        own = (rest for rest in rests if rest.startswith("\nKey: "))
        key = _KEY.search(next(own, general))
        return key[1].strip() if key else ""

    @property
    def expected_keys(self) -> list[str]:
        """The keys of all that TRC expected."""
        return list(dict.fromkeys(key.strip() for key in _KEY.findall(self.expectation)))

    def _take_step(self, message: Element) -> None:
        text = text_of(message) if len(message) else message.text
        if not text or message.get("level") == "INFO":  # TE's libraries group their messages so
            return
        if text == _START:
            self.entity = message.get("entity", "")
        elif text == _CLEANUP:
            self._at = CLEANUP
            if self.failed_at is not None:
                self._searching = False
        elif len(self.steps) < _KEPT_IN_FULL:
            self._at = len(self.steps)
            self.steps.append(text)
        else:
            self._take_late_step(text)

    def _take_late_step(self, text: str) -> None:
        """Count a step that a long loop repeats, so that memory stays flat."""
        kind = self.steps[max(self._at, 0)].translate(_NO_DIGITS), text.translate(_NO_DIGITS)
        self._kinds[kind] = self._kinds.get(kind, 0) + 1
        if self._kinds[kind] <= _KEPT_OF_A_KIND:
            self._latest[kind] = len(self.steps)
            self.steps.append(text)
        else:
            self.repeats[self._latest[kind]] = self._kinds[kind] - _KEPT_OF_A_KIND
        self._at = self._latest[kind]

    def _look_for_failure(self, message: Element, user: str | None) -> None:
        if user == _JUMPS:
            if (message.text or "").endswith("rc=EFAIL"):
                self.failed_at, self._searching = self.ended_at, False
        elif not message.get("entity", "").startswith("Tester"):
            text = text_of(message)
            if user == "Verdict" or text.startswith("Test Failed in "):
                self.failed_at = self.ended_at
            self.complaint = text
