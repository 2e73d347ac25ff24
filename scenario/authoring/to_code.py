"""Bringing one implementation in line with its markdown, and proving each edit by reading it."""

from collections.abc import Sequence

from scenario.authoring.rewording import means_the_same
from scenario.checking.compare import drift_of, drifted_pairs, wanted_rows, written
from scenario.core.findings import Finding, Refusal
from scenario.languages import language_of
from scenario.languages.edits import by_hand
from scenario.languages.interface import Implementation, Outline, Source, StepEdit
from scenario.spec.model import Pair, Spec
from scenario.suite.catalog import Test


def synced(test: Test, source: Source, wording_only: bool, headers: bool) -> bytes:
    """Give the file with the markdown's steps, and its header too if asked. Or else refuse."""
    assert test.spec is not None
    path, language = source.path, language_of(source.path.suffix)
    first = implementation = language.read(source, test.spec)
    wanted = wanted_rows(test.spec, path)
    # One variant at a time, since mending one may mend others that share its steps.
    for rounds in range(len(first.outlines) + 1):
        drifts = ((outline, drifted_pairs(wanted, outline)) for outline in implementation.outlines)
        outline, pairs = next((drift for drift in drifts if drift[1]), (None, []))
        if outline is None:
            break
        if rounds == len(first.outlines) or any(pair.moved for pair in pairs):
            raise _why_not(drift_of(test, path, first))
        source, implementation = rewritten(source, test.spec, outline, pairs, wording_only)
    return language.rewrite_header(source, test.spec) if headers else source.data


def rewritten(
    source: Source, spec: Spec, outline: Outline, pairs: Sequence[Pair], wording_only: bool = False
) -> tuple[Source, Implementation]:
    """Edit one variant's steps, and read the result to prove that they came out as wanted."""
    language = language_of(source.path.suffix)
    edits = [
        StepEdit(*pair[:2], not wording_only and _is_reworded(pair, outline)) for pair in pairs
    ]
    source = source._replace(data=language.rewrite(source, spec, outline.variant, edits))
    after = language.read(source, spec)
    wanted = [pair.wanted for pair in pairs if pair.wanted]
    new = next((one for one in after.outlines if one.variant == outline.variant), None)
    if new is None or drifted_pairs(wanted, new) or any(map(stops_sync, after.findings)):
        why = f"the steps of {outline.variant or 'this test'} cannot be changed safely"
        raise by_hand(why, source.path, outline.line)
    return source, after


def stops_sync(finding: Finding) -> bool:
    """Whether a finding of a language is an error after which the steps cannot be trusted."""
    return finding.severity == "error" and finding.rule != "capability-drift"


def _is_reworded(pair: Pair, outline: Outline) -> bool:
    new, old, _ = pair
    if not (new and old) or new.text == old.text:
        return False
    as_markdown = outline.unspell(old.text), written(new).markdown
    return not (means_the_same(*as_markdown) or means_the_same(old.text, new.text))


def _why_not(drift: list[Finding]) -> Refusal:
    if moved := [finding for finding in drift if finding.rule == "step-moved"]:
        return Refusal(*(f._replace(message=f"{f.message}; move its code by hand") for f in moved))
    why = f"its variants share steps that need different edits ({drift[0].message})"
    return by_hand(why, drift[0].path, drift[0].line)
