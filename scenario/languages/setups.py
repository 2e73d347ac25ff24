"""Finding the files that set packages up, without parsing them, so that a broken one counts."""

from collections.abc import Iterator
from pathlib import Path

from scenario.core.files import exists, read_bytes
from scenario.core.findings import Refusal
from scenario.core.patterns import regex
from scenario.languages.yaml.sniff import is_case_file, sharing_folders

_NAMES = ("package.yaml", "package.yml", "package.py")
_PARTS = regex(rb"""(?im)(?:^|[{,]) *["']?(?:set|tear).?(?:up|down)\w*["']? *:""")
_STEP = regex(rb"""\b(?:command|use)["']? *:""")
_VARIANTS = regex(rb"""(?i)\bvariants["']? *:""")
_MARK = regex(
    rb"(?m)^\s*@(?:\w+\.)*(?:setup|teardown)\b"
    rb"|^from scenario import (?:\([^)]*|.*)\b(?:setup|teardown)\b"
)


def is_setup(name: str, data: bytes) -> bool:
    """Whether a file is a setup. One of such a name may be a test, a helper or another tool's."""
    if name not in _NAMES:
        return False
    data = data.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").replace(b"\r", b"\n")
    if name.endswith(".py"):
        return bool(_MARK.search(data))
    if is_case_file(data):
        return bool(_PARTS.search(data)) and not _VARIANTS.search(data)
    return bool(_PARTS.search(data) or _STEP.search(data))


def setups_of(folder: Path, root: Path) -> list[Path]:
    """List the files that set up the tests of a folder, the outermost first."""
    return [path for above in reversed(sharing_folders(folder, root)) for path in _in(above)]


def _in(folder: Path) -> Iterator[Path]:
    for path in filter(exists, (folder / name for name in _NAMES)):
        try:
            counts = is_setup(path.name, read_bytes(path))
        except Refusal:  # whoever reads it says why
            counts = True
        if counts:
            yield path
