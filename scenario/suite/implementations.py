"""Reading a test's implementation in whichever language it is."""

from pathlib import Path

from scenario.core.files import read_bytes
from scenario.languages import language_of
from scenario.languages.interface import Implementation, Source
from scenario.suite.catalog import Test
from scenario.suite.root import Suite


def source_of(suite: Suite, path: Path, data: bytes | None = None) -> Source:
    data = read_bytes(path) if data is None else data
    return Source(path, data, suite.root, suite.settings.protocols)


def source_of_test(suite: Suite, test: Test, path: Path, data: bytes | None = None) -> Source:
    return source_of(suite, path, data)._replace(reference=test.reference, group=test.group)


def implementation_of(
    suite: Suite, test: Test, path: Path, data: bytes | None = None
) -> Implementation:
    return language_of(path.suffix).read(source_of_test(suite, test, path, data), test.spec)
