"""What the editor offers to do at a place. Each action plans changes, and writes nothing."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from scenario.authoring.changes import Change
from scenario.authoring.generate import GenerateOptions, generate
from scenario.authoring.review import mark_at, review
from scenario.authoring.sync import is_mended, sync
from scenario.core.findings import Finding, Refusal, has_errors
from scenario.languages import SUFFIX_BY_NAME
from scenario.lsp.cursor import Cursor
from scenario.suite.root import Suite


class Offer(NamedTuple):
    title: str
    plan: Callable[[], list[Change]]  # raises a Refusal if it cannot be done


def offers(cursor: Cursor, findings: Iterable[Finding]) -> Iterator[Offer]:
    """Yield the code actions at the cursor, given the findings shown in its file."""
    if not (cursor.test and (spec := cursor.test.spec)):
        return
    suite, reference, path = cursor.suite, cursor.test.reference, cursor.file.path
    own = [finding for finding in findings if finding.test == reference]
    rows = (row for one in cursor.counterparts if one.path == path for row in one.outline.rows)
    if mark := mark_at(path, cursor.position.line, rows, own):
        yield Offer("Mark this step as reviewed", partial(review, path, mark))
    rules = {finding.rule for finding in own if is_mended(finding, to_markdown=False)}
    synced = partial(_synced, suite, str(cursor.test.directory / spec.name))
    if rules - {"step-moved"}:
        yield Offer(f"Sync the code of {spec.name} with its markdown", synced)
    if "step-changed" in rules:
        title = f"Sync the code of {spec.name}: only the wording changed"
        yield Offer(title, partial(synced, wording_only=True))
    if rules:
        title = f"Sync the markdown of {spec.name} with its code"
        yield Offer(title, partial(synced, to_markdown=True))
    if not cursor.test.files:
        usual = spec.language or suite.settings.language
        for name in sorted(SUFFIX_BY_NAME, key=lambda name: name != usual):
            stub = partial(_stub, suite, str(cursor.test.directory / spec.name), name)
            yield Offer(f"Generate the stub {spec.name}{SUFFIX_BY_NAME[name]}", stub)


def _synced(suite: Suite, reference: str, **how: bool) -> list[Change]:
    synced = sync(suite, [reference], **how)
    return _or_refuse(synced.changes, synced.findings)


def _stub(suite: Suite, reference: str, language: str) -> list[Change]:
    generated = generate(suite, [reference], GenerateOptions(language))
    return _or_refuse([change for _, change in generated.stubs], generated.findings)


def _or_refuse(changes: list[Change], findings: list[Finding]) -> list[Change]:
    if not changes and has_errors(findings):
        raise Refusal(*findings)
    return changes
