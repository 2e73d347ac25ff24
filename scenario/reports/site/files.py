"""Each file of a site, and how to make it."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from markupsafe import Markup

from scenario import __version__
from scenario.core.templating import render
from scenario.reports import wording
from scenario.reports.coverage import (
    ResultReader,
    summary,
    verified_line,
    worst_state,
)
from scenario.reports.pages import coverage as covering
from scenario.reports.pages import markdown
from scenario.reports.pages.page import Grid, GridGroup, GridRow
from scenario.reports.site.contents import Article, Chapter, contents_of, words_of
from scenario.reports.site.model import HOME, Site, address
from scenario.results.coverage import CoverageRow, percent, state_counts, traced

REQUIREMENTS, COVERAGE = "requirements.html", "coverage.html"
FOLDERS = ("packages", "tests")
TOP_FILES = (HOME, REQUIREMENTS, COVERAGE, "site.css", "site.js", "contents.js", "search.js")
_NOT_TRIED = ("skipped", "never_run", "not_implemented", "no_variant")


class Standing(NamedTuple):
    """How far some tests have come."""

    tests: int
    progress: Counter[str]
    states: dict[str, int]  # of coverage; empty where none is shown
    percent: int


def files_of(site: Site, read: ResultReader) -> dict[str, Callable[[], str]]:
    """Each file's path, with what makes its text."""
    maker = _Maker(site, read)
    files: dict[str, Callable[[], str]] = {
        "site.css": partial(render, "site/site.css"),
        "site.js": partial(render, "site/site.js"),
        "contents.js": maker.contents,
        "search.js": maker.search,
        REQUIREMENTS: maker.requirements,
    }
    if site.coverage:
        files[COVERAGE] = maker.coverage
    for chapter in maker.top.walk():
        files[chapter.page] = partial(maker.package, chapter)
        for at, article in enumerate(chapter.articles):
            files[article.test.page] = partial(maker.test, chapter, at)
    return files


class _Maker:
    def __init__(self, site: Site, read: ResultReader) -> None:
        self._site, self._read = site, read
        self.top = contents_of(site)
        self._title = site.title or markdown.plain(self.top.summary) or site.root.name
        self._articles = self.top.all_articles()
        tests = [(article.test.capability, article) for article in self._articles]
        self._requirements = traced((name for one, _ in tests for name in one.requirements), tests)

    def package(self, chapter: Chapter) -> str:
        return self._page(
            "package",
            chapter.page,
            chapter.reference.rpartition("/")[0],
            chapter=chapter,
            standing=lambda chapter: _standing(chapter.all_articles()),
            verdict=_verdict,
            requirements=self._requirement_states(),
            facts=self._facts(),
        )

    def test(self, chapter: Chapter, at: int) -> str:
        article = chapter.articles[at]
        cards = covering.cards_of(article.row, self._read, with_intent=False) if article.row else []
        return self._page(
            "test",
            article.test.page,
            chapter.reference,
            article=article,
            row=article.row and covering.row_of(article.row, cards),
            cards=cards,
            previous=chapter.articles[at - 1].test if at else None,
            following=chapter.articles[at + 1].test if chapter.articles[at + 1 : at + 2] else None,
            anchor_of=covering.anchor_of,
        )

    def requirements(self) -> str:
        groups = []
        for name, articles in self._requirements.items():
            group = covering.group_of(name, _rows(articles), list(map(self._grid_row, articles)))
            groups.append(group if self._site.coverage else group._replace(verdict=""))
        naming = [one for one in self._articles if one.test.capability.requirements]
        lead = wording.counted(len(groups), "requirement")
        if self._site.coverage:
            lead = verified_line([group.state for group in groups])
        lead += f". {len(naming):,} of {wording.counted(len(self._articles), 'test')} name one."
        return self._matrix(REQUIREMENTS, "Requirements", lead, naming, groups)

    def coverage(self) -> str:
        assert self._site.coverage is not None
        groups = [
            GridGroup(rows, chapter.reference or self._title, f"in-{number}")
            for number, chapter in enumerate(self.top.walk())
            if (rows := [self._grid_row(one) for one in chapter.articles if one.row])
        ]
        lead = f"{percent(self._site.coverage.rows)}% covered: {summary(self._site.coverage)}"
        return self._matrix(COVERAGE, "Coverage", lead, self._articles, groups)

    def contents(self) -> str:
        """The tree that each page draws beside itself, which would be too large to repeat."""

        def branch(chapter: Chapter) -> dict[str, object]:
            tests = (article.test for article in chapter.articles)
            return {
                "name": chapter.name,
                "page": address(chapter.page),
                "packages": list(map(branch, chapter.chapters)),
                "tests": [
                    [address(t.page), markdown.plain(t.capability.title), t.mark] for t in tests
                ],
            }

        return f"const CONTENTS = {json.dumps(branch(self.top))};\n"

    def search(self) -> str:
        """For each page its address, its title, its names and its text."""
        entries = [
            [
                address(one.page),
                markdown.plain(one.summary) or one.name,
                one.reference,
                words_of(one.introduction),
            ]
            for one in self.top.walk()
        ]
        for test, objective, body, _ in self._articles:
            said = test.capability
            names = " ".join(dict.fromkeys((said.reference, said.id, *said.requirements)))
            tags = " ".join((test.mark, test.spec.type, said.category, *said.suites))
            text = words_of(Markup(" ").join([objective, body, tags]))
            entries.append([address(test.page), markdown.plain(said.title), names, text])
        return f"indexPages({json.dumps(entries)});\n"

    def _grid_row(self, article: Article) -> GridRow:
        test, page = article.test, address(article.test.page)
        row = article.row or CoverageRow(test.capability, {})
        shown = covering.row_of(row, covering.cards_of(row, self._read), page)
        return shown._replace(mark=test.mark, share=shown.share if article.row else "")

    def _requirement_states(self) -> list[str]:
        return [worst_state(_rows(tests)) for tests in self._requirements.values()]

    def _facts(self) -> list[tuple[str, str]]:
        site = self._site
        project = (site.coverage.project or "all") if site.coverage else ""
        facts = {
            "Published": wording.moment(site.at),
            "Commit": wording.commit_name(site.commit, site.dirty),
        }
        return [*facts.items(), ("Project", project)]

    def _matrix(
        self,
        page: str,
        heading: str,
        lead: str,
        articles: Sequence[Article],
        groups: Sequence[GridGroup],
    ) -> str:
        rows = _rows(articles)
        noun = "Requirement" if page == REQUIREMENTS else "Test"
        return self._page(
            "matrix",
            page,
            "",
            heading=heading,
            lead=lead,
            counts=rows
            and (covering.tally_of(groups) if groups and groups[0].state else state_counts(rows)),
            grid=Grid(noun, covering.columns_of(rows), groups, has_share=bool(rows)),
            meanings=covering.meanings_of(rows),
            facts=self._facts(),
        )

    def _page(self, template: str, page: str, within: str, **values: object) -> str:
        """Fill in a page that lies within the package of that reference."""
        names = within.split("/") if within else []
        text = render(
            f"site/{template}.html.j2",
            site_title=self._title,
            has_results=self._site.coverage is not None,
            page=address(page),
            to=partial(address, from_page=page),
            trail=[(name, "/".join(names[: n + 1])) for n, name in enumerate(names)],
            inline=markdown.inline,
            plain=markdown.plain,
            counted=wording.counted,
            version=__version__,
            **values,
        )
        return wording.printable_lines(text)


def _rows(articles: Iterable[Article]) -> list[CoverageRow]:
    return [article.row for article in articles if article.row]


def _standing(articles: Sequence[Article]) -> Standing:
    rows = _rows(articles)
    progress = Counter({"implemented": 0, "stub": 0, "pending": 0})
    progress.update(article.test.progress for article in articles)
    states = {str(state): n for state, n in state_counts(rows).items() if n}
    return Standing(len(articles), progress, states, percent(rows))


def _verdict(row: CoverageRow) -> tuple[str, str]:
    """The worst state of a test on any target, and words for it."""
    state = worst_state([row])
    counts = state_counts([row])
    told = "passed" if counts["passed"] and state in _NOT_TRIED else state
    count, word = counts[told], wording.spaced(told)
    return state, word if count == len(row.cells) else f"{word} on {count} of {len(row.cells)}"
