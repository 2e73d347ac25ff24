"""A run in any format. Each format's module is imported when it is asked for."""

from importlib import import_module
from pathlib import Path

from scenario.files import write_atomically
from scenario.results.record import Run


def render(run: Run, form: str) -> str:
    """`form` is text, json, junit or html."""
    text: str = getattr(import_module(f"{__name__}_{form}"), f"as_{form}")(run)
    return text


def write(run: Run, form: str, path: Path) -> None:
    save(render(run, form), path)


def save(text: str, path: Path) -> None:
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe, which must not be replaced
        path.write_bytes(text.encode())
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode())
