"""C, Python and case files behind one interface. Each is imported when it is first needed."""

from functools import cache
from importlib import import_module
from typing import cast

from scenario.languages.interface import Language
from scenario.languages.yaml.sniff import YAML_SUFFIXES

NAME_BY_SUFFIX = {".c": "c", ".py": "python", **dict.fromkeys(YAML_SUFFIXES, "case")}
RUNNABLE = (".py", *YAML_SUFFIXES)
SUFFIX_BY_NAME = {"c": ".c", "python": ".py", "case": ".yaml"}


@cache
def language_of(suffix: str) -> Language:
    return cast(
        Language, import_module(f"{__name__}.{NAME_BY_SUFFIX[suffix]}".replace("case", "yaml"))
    )
