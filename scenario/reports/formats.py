"""The table of what can be reported, and in which formats."""

from collections.abc import Iterable, Iterator
from importlib import import_module


class Formats:
    """The writers of one kind of report, each as "module:function". The first is the default.

    A writer's module is imported when its format is asked for. It returns the text, or yields it
    in pieces if it can be large.
    """

    def __init__(self, **writers: str) -> None:
        self._writers = writers

    def __iter__(self) -> Iterator[str]:
        return iter(self._writers)

    def stream(self, form: str, *subject: object) -> Iterable[str]:
        module, _, function = self._writers[form].partition(":")
        text = getattr(import_module(f"{__package__}.{module}"), function)(*subject)
        return [text] if isinstance(text, str) else text

    def render(self, form: str, *subject: object) -> str:
        return "".join(self.stream(form, *subject))


RUN = Formats(
    text="run_text:as_text",
    json="run_json:as_json",
    junit="run_junit:as_junit",
    html="pages.run:as_html",
)
DRY_RUN = Formats(text="run_text:as_rehearsal", json="run_json:as_json")
RUNS = Formats(text="history:runs_as_text", json="history:runs_as_json")
HISTORY = Formats(text="history:as_text", json="history:as_json")
COVERAGE = Formats(text="coverage:as_text", json="coverage:as_json", html="pages.coverage:as_html")
REQUIREMENTS = Formats(
    text="coverage:requirements_as_text",
    json="coverage:requirements_as_json",
    html="pages.coverage:requirements_as_html",
)
CHECK = Formats(
    text="checks:as_text",
    json="checks:as_json",
    github="github:as_annotations",
    junit="checks:as_junit",
)
DIFF = Formats(text="diff:as_text", json="diff:as_json", markdown="diff:as_markdown")
LISTING = Formats(text="listing:as_text", json="listing:as_json")
TEST = Formats(text="listing:test_as_text", json="listing:test_as_json")
