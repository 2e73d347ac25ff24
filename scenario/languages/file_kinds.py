"""Telling case files, setups and projects from other files.

Nothing is parsed, so that a broken file still counts as what it was meant to be.
"""

import os
import re
from pathlib import Path

from scenario.core.files import entries, exists, read_bytes
from scenario.core.findings import Refusal
from scenario.core.patterns import regex

SHARED_STEPS = "steps.yaml"
PROJECTS = "projects"
YAML_SUFFIXES = (".yaml", ".yml", ".YAML", ".YML", ".Yaml", ".Yml")

_SETUP_NAMES = ("package.yaml", "package.yml", "package.py")
_KEY = rb"""["']?(?:%s)["']?[ \t]*:"""
_FIRST_CONTENT = regex(rb"(?m)^(?:--- +)?(?P<indent>[ \t]*)(?!---)(?P<character>[^\s#%])")
_SETUP_KEY = regex(rb"""(?im)(?:^|[{,]) *["']?(?:set|tear).?(?:up|down)\w*["']? *:""")
_ACTION_KEY = regex(rb"""\b(?:command|use)["']? *:""")
_VARIANTS_KEY = regex(rb"""(?i)\bvariants["']? *:""")
_SETUP_DECORATOR = regex(
    rb"(?m)^\s*@(?:\w+\.)*(?:setup|teardown)\b"
    rb"|^from scenario import (?:\([^)]*|.*)\b(?:setup|teardown)\b"
)


def may_declare_secrets(data: bytes) -> bool:
    """Tell whether a file has the key `env`, or something that was meant as that."""
    return b"env" in (data := _searchable(data).lower()) and bool(re.search(rb"\benv\b", data))


def is_case_file(data: bytes) -> bool:
    """Tell whether `id` or `variants` stands at the top level, in any letter case."""
    data = _searchable(data)
    first = _FIRST_CONTENT.search(data)
    if first is None:
        return False
    if first["character"] in b"-[":  # a list of cases, which the loader refuses, or other data
        return all(re.search(rb"\b" + _KEY % key, data) for key in (b"id", b"variants", b"steps"))
    before = rb"[{,]\s*" if first["character"] == b"{" else rb"^(?:%s)?" % first["indent"]
    return re.search(before + _KEY % b"id|variants", data, re.MULTILINE | re.IGNORECASE) is not None


def is_setup(name: str, data: bytes) -> bool:
    """Tell whether a file is a setup. One so named may be a test, a helper or another tool's."""
    if name not in _SETUP_NAMES:
        return False
    data = _searchable(data)
    if name.endswith(".py"):
        return bool(_SETUP_DECORATOR.search(data))
    if is_case_file(data):
        return bool(_SETUP_KEY.search(data)) and not _VARIANTS_KEY.search(data)
    return bool(_SETUP_KEY.search(data) or _ACTION_KEY.search(data))


def _searchable(data: bytes) -> bytes:
    """Drop a file's byte order mark, and end its lines with LF.

    Less its zero bytes UTF-16 reads as ASCII. Whoever then reads the file says what is wrong.
    """
    return data.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").replace(b"\r", b"\n")


def sharing_folders(folder: Path, root: Path) -> tuple[Path, ...]:
    """List the folders whose shared steps and setups serve this one, the nearest first."""
    return folder, *folder.parents[: len(folder.parts) - len(root.parts)]


def setups_of(folder: Path, root: Path) -> list[Path]:
    """List the files that set up the tests of a folder, the outermost first."""
    folders = reversed(sharing_folders(folder, root))
    candidates = (os.path.join(above, name) for above in folders for name in _SETUP_NAMES)
    return [Path(path) for path in candidates if exists(path) and _holds_a_setup(Path(path))]


def _holds_a_setup(path: Path) -> bool:
    try:
        return is_setup(path.name, read_bytes(path))
    except Refusal:  # whoever reads it says why
        return True


def project_files(root: Path) -> dict[str, Path]:
    """List the files in `projects/`, by their project's name."""
    names, _ = entries(root / PROJECTS)
    paths = (root / PROJECTS / name for name in sorted(names, reverse=True))  # .yaml wins over .yml
    return {
        path.stem: path
        for path in paths
        if path.suffix in YAML_SUFFIXES and not path.name.startswith(".")
    }
