"""Telling a case file from other YAML without parsing it, so that a broken one still counts."""

import re

SHARED_STEPS = "steps.yaml"
PROJECTS = "projects"

_KEY = rb"""["']?(?:id|variants)["']?[ \t]*:"""
_FIRST_CONTENT = re.compile(rb"(?m)^(?:--- +)?([ \t]*)(?!---)([^\s#%])")


def is_case_file(data: bytes) -> bool:
    """Whether `id` or `variants` stands at the top level, in any letter case."""
    # Without its zero bytes UTF-16 reads as ASCII, and the loader then says what is wrong with it.
    data = data.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").replace(b"\r", b"\n")
    first = _FIRST_CONTENT.search(data)
    if first is None:
        return False
    before = rb"[{,]\s*" if first[2] == b"{" else rb"^(?:%s)?" % first[1]
    return re.search(before + _KEY, data, re.MULTILINE | re.IGNORECASE) is not None
