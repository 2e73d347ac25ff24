"""The modules of the suite that a procedure imports."""

import ast
from collections.abc import Iterator

from scenario.core.files import exists
from scenario.languages.interface import Need, Source
from scenario.languages.python.syntax import parse


def local_modules(source: Source) -> Iterator[Need]:
    """Yield the suite's modules that a procedure imports: of each name, the nearest upward."""
    folders = [folder for folder in source.path.parents if folder.is_relative_to(source.root)]
    for node in ast.walk(parse(source.data, source.path)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = node.module if isinstance(node, ast.ImportFrom) else None
            for name in [module] if module else [alias.name for alias in node.names]:
                top = name.partition(".")[0]
                places = (folder / one for folder in folders for one in (f"{top}.py", top))
                if path := next(filter(exists, places), None):
                    yield Need(f"module {top}", path, node.lineno)
