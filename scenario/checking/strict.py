"""Tests that no markdown describes."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from scenario.core.findings import Finding, Refusal
from scenario.languages.c.definitions import main_of
from scenario.languages.c.lexer import lex
from scenario.spec.model import CheckedTest
from scenario.suite.folders import Folder, walk
from scenario.suite.root import Suite
from scenario.suite.selection import Pick
from scenario.te.manifests import services


def undescribed(
    suite: Suite, chosen: Sequence[Pick], tests: list[CheckedTest], faults: list[Finding]
) -> Iterator[Finding]:
    known = {test.reference for test in tests} | {fault.test for fault in faults}
    known.update(name for folder in walk(suite.root) for name in services(folder))
    for pick in chosen:
        folder = pick.folder.afresh()
        for name in folder.ending(".c", ".py"):
            reference = folder.reference_of(name.rpartition(".")[0])
            if reference in known or not pick.wants(reference) or _is_exempt(suite, folder, name):
                continue
            try:
                line = _entry_line(folder, name)
            except Refusal as refusal:
                yield from refusal.findings
                continue
            if line:
                message = f"no markdown describes {name}; describe it, or list it in `exempt`"
                yield Finding("undescribed", message, folder.path / name, line, test=reference)


def _is_exempt(suite: Suite, folder: Folder, name: str) -> bool:
    path = folder.reference_of(name)
    spellings = (name, path, path.rpartition(".")[0])
    return any(
        fnmatchcase(spelling, pattern) or path.startswith(pattern.rstrip("/") + "/")
        for pattern in suite.settings.exempt
        for spelling in spellings
    )


def _entry_line(folder: Folder, name: str) -> int:
    """The line of a C file's main() or a procedure's first variant; 0 in a library."""
    data = folder.read(name)
    if name.endswith(".py"):
        lines = enumerate(data.splitlines(), 1)
        return next((n for n, line in lines if line.startswith((b"@variant", b"@scenario."))), 0)
    code = lex(data, folder.path / name)
    main = main_of(code)
    return code.line_at(main.start) if main else 0
