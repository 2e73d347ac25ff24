"""Laying the steps that TE logged on those of the markdown."""

import re
from collections.abc import Iterable, Sequence

from scenario.languages.interface import LoggedStep
from scenario.spec.model import Row, collapse
from scenario.spec.wording import Spell
from scenario.suite.align import align
from scenario.suite.drift import align_as_read
from scenario.te.iteration import unescaped

_FLAGS = r"%[-+#0-9.*]*(?:hh?|ll?|[jztL])?"
_CONVERSIONS = re.compile(rf"((?:{_FLAGS}(?:T[fm]|[cdefgiopsruxEGX]))+)")
_NUMBERS = {"[diou]": r"[-+]?\d+", "[xX]": r"(?:0[xX])?[\da-fA-F]+"}


class StepTexts:
    """The texts of some steps, as they are written in C."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = set(texts)
        with_values = sorted(filter(_CONVERSIONS.search, self._texts), key=lambda t: (-len(t), t))
        self._formats = [(_pattern(text), text) for text in with_values]

    def as_written(self, logged: str) -> str | None:
        """Find the one that was logged so, whatever values filled its `%` conversions."""
        text = logged if logged in self._texts else collapse(unescaped(logged))
        if text in self._texts:
            return text
        return next((written for pattern, written in self._formats if pattern.match(text)), None)


class StepMap:
    """The markdown's steps of one C test, by their index, as its log would have them."""

    def __init__(
        self, wanted: Sequence[Row], in_code: Sequence[LoggedStep], unspell: Spell = str
    ) -> None:
        pairs = align_as_read(wanted, [step.row for step in in_code], unspell)
        self._rows = [pair.wanted for pair in pairs if pair.wanted]
        partners = [pair.found for pair in pairs if pair.wanted]
        certain = {id(step.row) for step in in_code if step.certain}
        # Those that the C can log, and those that it logs in every run that passes.
        self.loggable = {
            at for at, row in enumerate(partners) if row and row.text == self._rows[at].text
        }
        self.certain = {at for at in self.loggable if id(partners[at]) in certain}
        self._first = {row.text: at for at, row in reversed(list(enumerate(self._rows)))}
        self._texts = StepTexts(self._first)

    def lay(self, logged: Sequence[str]) -> list[int | None]:
        """Give for each logged text the index of its step, or None if the markdown lacks it."""
        texts = [self._texts.as_written(text) or "" for text in logged]
        if len(self._first) == len(self._rows):  # each text says by itself which step it is
            return [self._first.get(text) for text in texts]
        wanted = [Row(row.text, 1, at) for at, row in enumerate(self._rows)]
        pairs = align(wanted, [Row(text, 1, at) for at, text in enumerate(texts)])
        paired = {
            found.line: row.line
            for row, found, moved in pairs
            if row and found and row.text == found.text and not moved
        }
        latest, indices = dict(self._first), []
        for at, text in enumerate(texts):  # one that is left over came round again in a loop
            if at in paired:
                latest[text] = paired[at]
            indices.append(latest.get(text))
        return indices


def _pattern(text: str) -> re.Pattern[str]:
    """Match a number where one is converted, and any text for the other conversions."""
    first, *rest = _CONVERSIONS.split(text)
    stretches = [re.escape(first.strip())]  # of the pattern, between those that match any text
    for conversion, words in zip(rest[::2], rest[1::2], strict=True):
        kinds = (kind for kind in _NUMBERS if re.fullmatch(_FLAGS + kind, conversion))
        if kind := next(kinds, None):  # or it is no conversion at all, as in "100%done"
            stretches[-1] += f" ?(?:{_NUMBERS[kind]}|{re.escape(conversion)}) ?"
        else:
            stretches.append("")
        stretches[-1] += re.escape(words.strip())
    stretches[-1] += r"\Z"
    # The first place that fits a stretch is as good as any, so nothing is tried twice.
    return re.compile(stretches[0] + "".join(f"(?>.*?{one})" for one in stretches[1:]))
