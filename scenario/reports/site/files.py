"""Each file of a site, and how to make it."""

import html
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from scenario import __version__
from scenario.core.templating import render
from scenario.reports import wording
from scenario.reports.coverage import ResultReader, summary, verified_line, worst_state
from scenario.reports.pages import coverage as coverage_page
from scenario.reports.pages import markdown
from scenario.reports.pages.page import Grid, GridGroup, GridRow
from scenario.reports.site.prose import Links, Pages, Prose, address, less_advice
from scenario.results.coverage import Coverage, CoverageRow, percent, state_counts, traced
from scenario.spec.markdown.syntax import label_of
from scenario.spec.model import Note, Spec
from scenario.suite.test import Test
from scenario.te.factors import PlannedTest

HOME, REQUIREMENTS, COVERAGE = "index.html", "requirements.html", "coverage.html"
FOLDERS = ("packages", "tests")
TOP_FILES = (HOME, REQUIREMENTS, COVERAGE, "site.css", "site.js", "contents.js", "search.js")
_NOT_TRIED = ("skipped", "never_run", "not_implemented", "no_variant")


class Site(NamedTuple):
    """What a site shows."""

    root: Path
    title: str  # empty for the suite's own
    tests: Sequence[Test]
    stubs: Collection[str]  # the references of those that are only stubs
    iterations_of: Callable[[Test], PlannedTest | None]
    coverage: Coverage | None  # None where no results are shown
    commit: str
    dirty: bool
    at: float


def files_of(site: Site, read: ResultReader) -> dict[str, Callable[[], str]]:
    """Each file's path, with what makes its text."""
    writer = _SiteWriter(site, read)
    files: dict[str, Callable[[], str]] = {
        "site.css": partial(render, "site/site.css"),
        "site.js": partial(render, "site/site.js"),
        "contents.js": writer.contents,
        "search.js": writer.search,
        REQUIREMENTS: writer.requirements,
    }
    if site.coverage:
        files[COVERAGE] = partial(writer.coverage, site.coverage)
    for package in writer.top.walk():
        files[package.path] = partial(writer.package, package)
        for number, page in enumerate(package.tests):
            files[page.path] = partial(writer.test, package, number)
    return files


# The tree of pages


class _TestPage(NamedTuple):
    """The page of a test, with its markdown rendered."""

    test: Test
    progress: str  # "implemented", "stub" or "pending"
    description: str  # the objective as markdown, less any advice
    objective: Markup
    body: Markup
    row: CoverageRow | None

    @property
    def path(self) -> str:
        return _test_path(self.test)

    @property
    def title(self) -> str:
        return self.test.capability.title

    @property
    def mark(self) -> str:
        """What a reader must know of the test at a glance, if anything."""
        status = self.test.capability.status
        if status != "deprecated" and self.progress != "implemented":
            return self.progress
        return "" if status == "active" else status


@dataclass
class _PackagePage:
    reference: str
    summary: str
    introduction: Markup = field(default_factory=Markup)
    tests: list[_TestPage] = field(default_factory=list)
    packages: list["_PackagePage"] = field(default_factory=list)

    @property
    def path(self) -> str:
        return _package_path(self.reference)

    @property
    def name(self) -> str:
        return self.reference.rpartition("/")[2]

    def walk(self) -> Iterator["_PackagePage"]:
        """This package, and then all those within it."""
        yield self
        for package in self.packages:
            yield from package.walk()

    def all_tests(self) -> list[_TestPage]:
        return [page for package in self.walk() for page in package.tests]


def _test_path(test: Test) -> str:
    return f"tests/{test.reference}.html"


def _package_path(reference: str) -> str:
    return f"packages/{reference}.html" if reference else HOME


def _page_tree(site: Site) -> _PackagePage:
    """The page of the suite's root, which holds all the others."""
    prose_of, pages = cache(Prose), _pages_by_source(site)
    rows = {row.capability.reference: row for row in site.coverage.rows} if site.coverage else {}

    def links(source: Path, page: str) -> Links:
        return Links(site.root, pages, source, page, prose_of(source).references)

    @cache
    def package_at(reference: str) -> _PackagePage:
        package = _PackagePage(reference, prose_of(site.root / reference / "package.md").summary)
        if reference:
            package_at(reference.rpartition("/")[0]).packages.append(package)
        return package

    for test in site.tests:
        source = test.effective_spec.path
        around = links(source, _test_path(test))
        description = less_advice(test.capability.description)
        page = _TestPage(
            test,
            _progress(test, site.stubs),
            description,
            markdown.inline(description, around),
            _body(test, prose_of(source), around),
            rows.get(test.reference),
        )
        package_at(test.package).tests.append(page)
    for package in package_at("").walk():
        source = site.root / package.reference / "package.md"
        specs = (page.test.effective_spec for page in package.tests)
        own = [spec for spec in specs if spec.path == source]
        package.introduction = prose_of(source).introduction(own, links(source, package.path))
    return package_at("")


def _progress(test: Test, stubs: Collection[str]) -> str:
    if test.reference in stubs:
        return "stub"
    return "implemented" if test.files else "pending"


def _pages_by_source(site: Site) -> Pages:
    """The page that stands for each file, folder and heading that markdown can link to."""
    pages = {}
    for test in site.tests:
        spec = test.effective_spec
        heading = re.sub(r"[^\w -]", "", markdown.plain(f"{spec.name}: {spec.summary}").lower())
        for anchor in ("", spec.name, heading.replace(" ", "-")):
            pages[str(spec.path), anchor] = _test_path(test)
        for path in test.files:
            pages[str(path), ""] = _test_path(test)
        for package in (Path(test.package), *Path(test.package).parents):
            for path in (site.root / package, site.root / package / "package.md"):
                pages[str(path), ""] = _package_path("/".join(package.parts))
    return pages


def _body(test: Test, prose: Prose, around: Links) -> Markup:
    """All that is said of a test after its objective."""
    spec, capability = test.effective_spec, test.capability
    unlabelled, labelled = _notes_by_label(spec)
    # A short text such as "> 5 V" is no advice, so of these only what says `impl:` is left out.
    preconditions = (less_advice(one, quotes_are_advice=False) for one in capability.preconditions)
    return Markup(
        render(
            "site/spec.html.j2",
            spec=spec,
            preconditions=list(filter(None, preconditions)),
            acceptance=less_advice(capability.acceptance, quotes_are_advice=False),
            unlabelled=unlabelled,
            labelled=labelled,
            afterword=prose.afterword(spec, around),
            inline=partial(markdown.inline, around=around),
            notes=partial(prose.notes, around=around),
        )
    )


def _notes_by_label(spec: Spec) -> tuple[list[Note], dict[str, list[Note]]]:
    """A test's notes that are under no label, and those of each label, less the label itself."""
    unlabelled: list[Note] = []
    labelled: dict[str, list[Note]] = {}
    open_label = ""  # a label that stands alone, and is about the next note
    for note in spec.notes:
        label, text = label_of(note.text) if note.kind == "prose" else ("", "")
        if text:
            labelled.setdefault(label, []).append(note._replace(text=text))
        elif not label and open_label and spec.label(open_label):
            labelled.setdefault(open_label, []).append(note)
        elif not label:
            unlabelled.append(note)
        open_label = "" if text else label
    return unlabelled, labelled


# The text of each file


class _Totals(NamedTuple):
    """How far some tests have come."""

    tests: int
    progress: Counter[str]
    states: dict[str, int]  # of coverage; empty where none is shown
    percent: int


class _SiteWriter:
    """Each public method gives the text of one file."""

    def __init__(self, site: Site, read: ResultReader) -> None:
        self._site, self._read = site, read
        self.top = _page_tree(site)
        self._title = site.title or markdown.plain(self.top.summary) or site.root.name
        self._tests = self.top.all_tests()
        named = (name for page in self._tests for name in page.test.capability.requirements)
        self._requirements = traced(named, [(page.test.capability, page) for page in self._tests])

    def package(self, package: _PackagePage) -> str:
        return self._page(
            "package",
            package.path,
            within=package.reference.rpartition("/")[0],
            package=package,
            totals_of=_totals,
            verdict=_verdict,
            requirements=[worst_state(_rows(pages)) for pages in self._requirements.values()],
            facts=self._facts(),
        )

    def test(self, package: _PackagePage, number: int) -> str:
        page = package.tests[number]
        cards = coverage_page.cards_of(page.row, self._read, with_intent=False) if page.row else []
        return self._page(
            "test",
            page.path,
            within=package.reference,
            page=page,
            row=page.row and coverage_page.row_of(page.row, cards),
            cards=cards,
            planned=self._site.iterations_of(page.test),
            previous=package.tests[number - 1] if number > 0 else None,
            following=package.tests[number + 1] if number + 1 < len(package.tests) else None,
            anchor_of=coverage_page.anchor_of,
        )

    def requirements(self) -> str:
        groups = []
        for name, pages in self._requirements.items():
            group = coverage_page.group_of(name, _rows(pages), list(map(self._grid_row, pages)))
            groups.append(group if self._site.coverage else group._replace(verdict=""))
        naming = [page for page in self._tests if page.test.capability.requirements]
        if self._site.coverage:
            lead = verified_line([group.state for group in groups])
        else:
            lead = wording.counted(len(groups), "requirement")
        lead += f". {len(naming):,} of {wording.counted(len(self._tests), 'test')} name one."
        return self._matrix(REQUIREMENTS, "Requirements", lead, _rows(naming), groups)

    def coverage(self, coverage: Coverage) -> str:
        groups = []
        for number, package in enumerate(self.top.walk()):
            rows = [self._grid_row(page) for page in package.tests if page.row]
            if rows:
                groups.append(GridGroup(rows, package.reference or self._title, f"in-{number}"))
        lead = f"{percent(coverage.rows)}% covered: {summary(coverage)}"
        return self._matrix(COVERAGE, "Coverage", lead, _rows(self._tests), groups)

    def contents(self) -> str:
        """The tree that each page draws beside itself, which would be too large to repeat."""

        def branch(package: _PackagePage) -> dict[str, object]:
            return {
                "name": package.name,
                "page": address(package.path),
                "packages": list(map(branch, package.packages)),
                "tests": [
                    [address(page.path), markdown.plain(page.title), page.mark]
                    for page in package.tests
                ],
            }

        return f"const CONTENTS = {json.dumps(branch(self.top))};\n"

    def search(self) -> str:
        """For each page its address, its title, its names and its text."""
        entries = []
        for package in self.top.walk():
            title = markdown.plain(package.summary) or package.name
            text = _words_of(package.introduction)
            entries.append([address(package.path), title, package.reference, text])
        for page in self._tests:
            capability, spec = page.test.capability, page.test.effective_spec
            names = dict.fromkeys((capability.reference, capability.id, *capability.requirements))
            tags = " ".join((page.mark, spec.type, capability.category, *capability.suites))
            text = _words_of(Markup(" ").join([page.objective, page.body, tags]))
            entries.append([address(page.path), markdown.plain(page.title), " ".join(names), text])
        return f"indexPages({json.dumps(entries)});\n"

    def _grid_row(self, page: _TestPage) -> GridRow:
        row = page.row or CoverageRow(page.test.capability, {})
        cards = coverage_page.cards_of(row, self._read)
        shown = coverage_page.row_of(row, cards, address(page.path))
        return shown._replace(mark=page.mark, share=shown.share if page.row else "")

    def _facts(self) -> list[tuple[str, str]]:
        site = self._site
        return [
            ("Published", wording.moment(site.at)),
            ("Commit", wording.commit_name(site.commit, site.dirty)),
            ("Project", (site.coverage.project or "all") if site.coverage else ""),
        ]

    def _matrix(
        self,
        path: str,
        heading: str,
        lead: str,
        rows: Sequence[CoverageRow],
        groups: Sequence[GridGroup],
    ) -> str:
        """A page with a grid: that of requirements, or that of coverage."""
        by_requirement = path == REQUIREMENTS
        noun = "Requirement" if by_requirement else "Test"
        counts = coverage_page.tally_of(groups) if by_requirement else state_counts(rows)
        return self._page(
            "matrix",
            path,
            within="",
            heading=heading,
            lead=lead,
            counts=counts if rows else {},
            grid=Grid(noun, coverage_page.columns_of(rows), groups, has_share=bool(rows)),
            meanings=coverage_page.meanings_of(rows),
            facts=self._facts(),
        )

    def _page(self, template: str, path: str, within: str, **values: object) -> str:
        """Fill in a page. `within` is the reference of the package above it."""
        names = within.split("/") if within else []
        text = render(
            f"site/{template}.html.j2",
            site_title=self._title,
            has_results=self._site.coverage is not None,
            here=address(path),
            to=partial(address, from_page=path),
            trail=[(name, "/".join(names[:depth])) for depth, name in enumerate(names, 1)],
            inline=markdown.inline,
            plain=markdown.plain,
            counted=wording.counted,
            version=__version__,
            **values,
        )
        return wording.printable_lines(text)


def _rows(pages: Iterable[_TestPage]) -> list[CoverageRow]:
    return [page.row for page in pages if page.row]


def _totals(package: _PackagePage) -> _Totals:
    pages = package.all_tests()
    rows = _rows(pages)
    progress = Counter({"implemented": 0, "stub": 0, "pending": 0})
    progress.update(page.progress for page in pages)
    states = {str(state): count for state, count in state_counts(rows).items() if count}
    return _Totals(len(pages), progress, states, percent(rows))


def _verdict(row: CoverageRow) -> tuple[str, str]:
    """The worst state of a test on any target, and words for it."""
    state = worst_state([row])
    counts = state_counts([row])
    told = "passed" if counts["passed"] and state in _NOT_TRIED else state
    count, word = counts[told], wording.spaced(told)
    return state, word if count == len(row.cells) else f"{word} on {count} of {len(row.cells)}"


def _words_of(markup: Markup) -> str:
    """The text of some HTML of our own, on one line."""
    spaced = re.sub(r"<h2 class=.*?</h2>|</(?:t[dh]|li|p|span)>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())
