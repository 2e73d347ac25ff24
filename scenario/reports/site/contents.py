"""A site's packages and tests with their markdown rendered, ready for the pages."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from scenario.core.templating import render
from scenario.reports.pages import markdown
from scenario.reports.site.links import Links, pages_by_source
from scenario.reports.site.model import Site, SiteTest, package_page
from scenario.reports.site.prose import Prose
from scenario.results.coverage import CoverageRow
from scenario.spec.markdown.syntax import label_of
from scenario.spec.model import Note, Spec


class Article(NamedTuple):
    """What is said of one test."""

    test: SiteTest
    objective: Markup
    body: Markup
    row: CoverageRow | None


@dataclass
class Chapter:
    """One package."""

    reference: str
    summary: str
    introduction: Markup = field(default_factory=Markup)
    articles: list[Article] = field(default_factory=list)
    chapters: list["Chapter"] = field(default_factory=list)

    @property
    def page(self) -> str:
        return package_page(self.reference)

    @property
    def name(self) -> str:
        return self.reference.rpartition("/")[2]

    def walk(self) -> Iterator["Chapter"]:
        """This chapter, and then all those within it."""
        yield self
        for chapter in self.chapters:
            yield from chapter.walk()

    def all_articles(self) -> list[Article]:
        return [article for chapter in self.walk() for article in chapter.articles]


def contents_of(site: Site) -> Chapter:
    """The chapter of the suite's root."""
    prose_of, pages = cache(Prose), pages_by_source(site)
    rows = {row.capability.reference: row for row in site.coverage.rows} if site.coverage else {}

    def links(source: Path, page: str) -> Links:
        return Links(site.root, pages, source, page, prose_of(source).references)

    @cache
    def chapter_at(reference: str) -> Chapter:
        chapter = Chapter(reference, prose_of(site.root / reference / "package.md").summary)
        if reference:
            chapter_at(reference.rpartition("/")[0]).chapters.append(chapter)
        return chapter

    for test in site.tests:
        around = links(test.spec.path, test.page)
        objective = markdown.inline(test.capability.description, around)
        body = _body(test, prose_of(test.spec.path), around)
        row = rows.get(test.capability.reference)
        chapter_at(test.package).articles.append(Article(test, objective, body, row))
    for chapter in chapter_at("").walk():
        path = site.root / chapter.reference / "package.md"
        own = (one.test.spec for one in chapter.articles if one.test.spec.path == path)
        chapter.introduction = prose_of(path).introduction(own, links(path, chapter.page))
    return chapter_at("")


def words_of(markup: Markup) -> str:
    """The text of some HTML of our own, on one line."""
    text = re.sub(r"<[^>]*>", "", re.sub(r"<h2 class=.*?</h2>|</(?:t[dh]|li|p|span)>", " ", markup))
    return " ".join(html.unescape(text).split())


def _body(test: SiteTest, prose: Prose, around: Links) -> Markup:
    free, labelled = _notes_by_label(test.spec)
    return Markup(
        render(
            "site/spec.html.j2",
            capability=test.capability,
            spec=test.spec,
            free=free,
            labelled=labelled,
            afterword=prose.afterword(test.spec, around),
            inline=partial(markdown.inline, around=around),
            notes=partial(prose.notes, around=around),
        )
    )


def _notes_by_label(spec: Spec) -> tuple[list[Note], dict[str, list[Note]]]:
    """A test's notes that are under no label, and those of each label, less the label itself."""
    free: list[Note] = []
    labelled: dict[str, list[Note]] = {}
    awaited = ""  # a label that stands alone, and is about the next note
    for note in spec.notes:
        name, text = label_of(note.text) if note.kind == "prose" else ("", "")
        if text:
            labelled.setdefault(name, []).append(note._replace(text=text))
        elif not name:
            is_its_own = awaited and spec.label(awaited)
            (labelled.setdefault(awaited, []) if is_its_own else free).append(note)
        awaited = "" if text else name
    return free, labelled
