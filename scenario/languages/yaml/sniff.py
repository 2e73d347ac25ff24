"""Telling a case file from other YAML without parsing it, so that a broken one still counts."""

import re
from pathlib import Path

from scenario.core.files import entries
from scenario.core.patterns import regex

SHARED_STEPS = "steps.yaml"
PROJECTS = "projects"
YAML_SUFFIXES = (".yaml", ".yml", ".YAML", ".YML", ".Yaml", ".Yml")

_KEY = rb"""["']?(?:%s)["']?[ \t]*:"""
_FIRST_CONTENT = regex(rb"(?m)^(?:--- +)?([ \t]*)(?!---)([^\s#%])")


def is_case_file(data: bytes) -> bool:
    """Whether `id` or `variants` stands at the top level, in any letter case."""
    # Without its zero bytes UTF-16 reads as ASCII, and the loader then says what is wrong with it.
    data = data.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").replace(b"\r", b"\n")
    first = _FIRST_CONTENT.search(data)
    if first is None:
        return False
    if first[2] in b"-[":  # a list of cases, which the loader refuses; much other data has ids
        return all(re.search(rb"\b" + _KEY % key, data) for key in (b"id", b"variants", b"steps"))
    before = rb"[{,]\s*" if first[2] == b"{" else rb"^(?:%s)?" % first[1]
    return re.search(before + _KEY % b"id|variants", data, re.MULTILINE | re.IGNORECASE) is not None


def sharing_folders(folder: Path, root: Path) -> tuple[Path, ...]:
    """Those whose shared steps a file in this folder may use, the nearest first."""
    return folder, *folder.parents[: len(folder.parts) - len(root.parts)]


def project_files(root: Path) -> dict[str, Path]:
    """The files in `projects/`, by their project's name."""
    names = entries(root / PROJECTS)[0]
    found = (root / PROJECTS / name for name in sorted(names, reverse=True))  # .yaml wins over .yml
    return {
        path.stem: path for path in found if path.suffix in YAML_SUFFIXES and path.name[0] != "."
    }
