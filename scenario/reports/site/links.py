"""Where the links and the pictures of a markdown file lead on the site."""

import mimetypes
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from scenario.core.files import read_bytes
from scenario.core.findings import Refusal
from scenario.reports.pages.markdown import Surroundings, plain
from scenario.reports.site.model import Site, address, package_page

Pages = Mapping[tuple[str, str], str]  # by a file's path and a heading's anchor in it


def pages_by_source(site: Site) -> Pages:
    """The page that stands for each file, folder and heading that markdown can link to."""
    pages = {}
    for test in site.tests:
        spec, folder = test.spec, site.root / test.package
        heading = re.sub(r"[^\w -]", "", plain(f"{spec.name}: {spec.summary}").lower())
        for anchor in ("", spec.name, heading.replace(" ", "-")):
            pages[str(spec.path), anchor] = test.page
        pages.update({(str(folder / name), ""): test.page for name in test.files})
        for package in (Path(test.package), *Path(test.package).parents):
            for path in (site.root / package, site.root / package / "package.md"):
                pages[str(path), ""] = package_page("/".join(package.parts))
    return pages


class Links(Surroundings):
    """The links of one file, as seen from one page. Only the suite's own pictures are shown."""

    def __init__(
        self, root: Path, pages: Pages, source: Path, page: str, references: dict[str, Any]
    ) -> None:
        self._root, self._pages, self._source, self._page = root, pages, source, page
        self.references = references

    def link(self, target: str) -> str:
        if re.match(r"(?i)(https?|ftp|mailto):", target):
            return target
        file, _, anchor = target.partition("#")
        path = os.path.normpath(self._source.parent / unquote(file) if file else self._source)
        page = self._pages.get((path, unquote(anchor))) or self._pages.get((path, ""))
        return address(page, self._page) if page else ""

    def image(self, target: str) -> str:
        kind = mimetypes.guess_type(target)[0] or ""
        with suppress(Refusal, ValueError):
            path = Path(os.path.realpath(self._source.parent / unquote(target)))
            if kind.startswith("image/") and path.is_relative_to(self._root):
                return f"data:{kind};base64,{b64encode(read_bytes(path)).decode()}"
        return ""
