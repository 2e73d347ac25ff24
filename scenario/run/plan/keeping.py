"""Definitions kept between runs, so that only a test that was edited is read again."""

from collections.abc import Sequence

from scenario.core.findings import Finding
from scenario.core.workers import for_each
from scenario.languages import RUNNABLE
from scenario.run.model import Program, RunnableTest
from scenario.suite.cache import Cache, Entry, rest_of_the_code
from scenario.suite.catalog import Test
from scenario.suite.folders import content, shared_steps_for
from scenario.suite.root import Suite

Described = tuple[Test, list[Finding]]  # with the faults of its markdown


def define_all(suite: Suite, tests: Sequence[Described], cache: Cache | None) -> list[RunnableTest]:
    code = rest_of_the_code() if cache else b""
    entries = [cache and _entry(suite, cache, code, described) for described in tests]
    found = {at: kept for at, entry in enumerate(entries) if entry and (kept := _current(entry))}
    if missing := [at for at in range(len(tests)) if at not in found]:
        from scenario.run.plan.reading import define  # with all the parsers

        def read(at: int) -> RunnableTest:
            definition, entry = define(suite, *tests[at]), entries[at]
            # An error may come from a helper that is not among the inputs.
            return entry.keep(definition) if entry and not definition.error else definition

        found.update(zip(missing, for_each(read, missing, len(missing)), strict=True))
    return [found[at] for at in range(len(tests))]


def _entry(suite: Suite, cache: Cache, code: bytes, described: Described) -> Entry[RunnableTest]:
    test, _ = described
    files = [str(path) for path in test.files if path.suffix in RUNNABLE]
    if not all(file.endswith(".py") for file in files):
        files += shared_steps_for(test.directory, suite.root)
    fixed = [code, ascii(described).encode()]
    return Entry(cache, f"definition {test.reference}", lambda: [*fixed, *map(content, files)])


def _current(entry: Entry[RunnableTest]) -> RunnableTest | None:
    kept = entry.load()
    if kept and kept.variants and isinstance(program := kept.variants[0].body, Program):
        from scenario.run.plan.helpers import is_current

        return kept if is_current(program) else None
    return kept
