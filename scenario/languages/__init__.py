"""C, Python and case files behind one interface. Each is imported when it is first needed."""

from functools import cache
from importlib import import_module

from scenario.languages.file_kinds import YAML_SUFFIXES
from scenario.languages.interface import Language

# By the name that users write: the module that has its LANGUAGE, and its files' suffixes.
LANGUAGES: dict[str, tuple[str, tuple[str, ...]]] = {
    "c": ("c", (".c",)),
    "python": ("python", (".py",)),
    "case": ("yaml", YAML_SUFFIXES),
}
RUNNABLE = (".py", *YAML_SUFFIXES)  # what `run` can carry out

NAME_BY_SUFFIX = {suffix: name for name, (_, suffixes) in LANGUAGES.items() for suffix in suffixes}
SUFFIX_BY_NAME = {name: suffixes[0] for name, (_, suffixes) in LANGUAGES.items()}


@cache
def language_of(suffix: str) -> Language:
    module, _ = LANGUAGES[NAME_BY_SUFFIX[suffix]]
    language: Language = import_module(f"{__name__}.{module}").LANGUAGE
    return language
