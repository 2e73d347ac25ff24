"""The specs of one directory: its package.md and the per-test files that it links."""

import posixpath
import re
from contextlib import suppress
from pathlib import Path

from scenario.core.files import decode, exists
from scenario.core.findings import Finding, Refusal, Severity
from scenario.languages import LANGUAGES, NAME_BY_SUFFIX
from scenario.spec.markdown.misplaced_tests import MisplacedTest
from scenario.spec.markdown.page import Page, parse_page, with_odd_space_named
from scenario.spec.markdown.syntax import PageLink
from scenario.spec.model import Spec
from scenario.suite.folders import Folder


class Package:
    """Reads a directory's markdown into specs, and findings that name tests by bare names."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.path = folder.path / "package.md"
        self.group = folder.path.name
        self.specs: dict[str, Spec] = {}
        self.findings: list[Finding] = []
        self.pages: dict[str, Page] = {}
        is_readable = self._read_package() if "package.md" in folder.names else True
        if is_readable:
            self._report_misplaced_tests()
            self._report_unlinked_files()
        lines = {folder.path / name: page.lines for name, page in self.pages.items()}
        self.findings = [with_odd_space_named(f, lines.get(f.path, ())) for f in self.findings]

    def _parse(self, name: str, test_level: int) -> Page:
        """Parse a file in which a test's heading has that level."""
        path = self.folder.path / name
        page = parse_page(decode(self.folder.read(name), path), path, test_level)
        if page.language_line and page.language not in LANGUAGES:
            message = f"language must be one of {', '.join(LANGUAGES)}"
            page.findings.append(Finding("front-matter", message, path, page.language_line))
        return page

    def _read_package(self) -> bool:
        """Read package.md and the files that it links, and tell whether it could be read."""
        try:
            page = self.pages["package.md"] = self._parse("package.md", 2)
        except Refusal as refusal:
            self.findings += refusal.findings
            return False
        name = self.folder.path.name
        if not page.title.replace("\\_", "_").startswith(f"{name}: "):
            message = f"package.md must open with # {name}: summary, after its directory"
            self.findings.append(Finding("package-heading", message, self.path, page.title_line))
        self.group = page.group or name
        self.findings += page.findings
        first_lines: dict[str, int] = {}
        for test in page.tests:
            first = first_lines.setdefault(test.name, test.line)
            if first != test.line:
                message = f"{test.name} is described twice, first on line {first}"
                self._report("test-duplicate", message, self.path, test.line, test.name)
                continue
            spec = self._follow(test) if isinstance(test, PageLink) else test
            if spec:
                self.specs[test.name] = spec._replace(language=spec.language or page.language)
        return True

    def _follow(self, link: PageLink) -> Spec | None:
        """Read the test that a link leads to, or report why there is none."""
        name = posixpath.normpath(link.target)
        if name.startswith(("../", "/")):
            self._report_link(link, "it leaves the package; move the file beside package.md")
            return None
        try:
            page = self._parse(name, 1)
        except Refusal as refusal:
            if exists(self.folder.path / name):
                self.findings += (f._replace(test=link.name) for f in refusal.findings)
            else:
                self._report_link(link, f"there is no file {name}")
            return None
        first = next((test for test in page.tests if isinstance(test, Spec)), None)
        if first is None or first.name != link.name:
            self.pages.pop(name, None)
            self._report_link(link, f"{name} does not open with # {link.name}: summary")
            return None
        self.pages[name] = page
        self.findings += (f._replace(test=link.name) for f in page.findings)
        self._report_extra_tests(page, first)
        return first

    def _report_link(self, link: PageLink, problem: str) -> None:
        message = f"this link was read as a reference to the test {link.name}, but {problem}"
        self._report("test-link", message, self.path, link.line, link.name)

    def _report_extra_tests(self, page: Page, own: Spec) -> None:
        for test in page.tests:
            if test is not own:
                message = f"a per-test file holds one test; list {test.name} in package.md only"
                extra = MisplacedTest((test.name,), test.line, message, certain=True)
                self._report_misplaced(extra, own.path)

    def _report_misplaced_tests(self) -> None:
        for name, page in self.pages.items():
            for test in page.misplaced_tests:
                self._report_misplaced(test, self.folder.path / name)

    def _report_unlinked_files(self) -> None:
        reported = {finding.path for finding in self.findings}
        for name in self.folder.markdown_files():
            path = self.folder.path / name
            if name in self.pages or path in reported:
                continue
            if path.stem.lower() == "package":
                self._report("test-lost", "this file is not read; name it package.md", path, 1, "")
                continue
            with suppress(Refusal):  # nothing says that this file is ours
                if re.search(rb"(?i)steps", self.folder.read(name)):
                    self._report_if_test(self._parse(name, 1), path)

    def _report_if_test(self, page: Page, path: Path) -> None:
        """Report a file that nothing links, if it looks like a test."""
        tests = [test for test in page.tests if isinstance(test, Spec) and test.steps]
        looks_like_a_test = tests or any(test.certain for test in page.misplaced_tests)
        if not looks_like_a_test or self._linked_above(path):
            return
        name = tests[0].name if tests else path.stem
        message = f"nothing links this scenario; add - [{name}]({path.name}) to package.md"
        if name in self.specs:
            message = f"nothing links this scenario, and package.md has another {name}"
        unlinked = MisplacedTest((name, path.stem), page.title_line, message, certain=bool(tests))
        self._report_misplaced(unlinked, path)

    def _linked_above(self, path: Path) -> bool:
        """Whether a package above links this file, as it may to one in a folder of its own."""
        link = path.name
        for up, above in enumerate(reversed(Path(self.folder.reference).parts), 1):
            link = f"{above}/{link}"
            with suppress(Refusal):
                if f"{link})".encode() in self.folder.read("../" * up + "package.md"):
                    return not self._is_implemented(path.stem)
        return False

    def _is_implemented(self, name: str) -> bool:
        return any(name + suffix in self.folder.names for suffix in NAME_BY_SUFFIX)

    def _report_misplaced(self, test: MisplacedTest, path: Path) -> None:
        """Report what was perhaps meant as a test. It is an error if it leaves code unchecked."""
        finding = Finding("test-lost", test.message, path, test.line, "warning")
        for name in filter(self._is_implemented, test.names):
            if name not in self.specs or (test.certain and name == test.names[0]):
                severity: Severity = "warning" if test.mild else "error"
                self.findings.append(finding._replace(severity=severity, test=name))
                return
        if test.certain:
            self.findings.append(finding)

    def _report(self, rule: str, message: str, path: Path, line: int, test: str) -> None:
        self.findings.append(Finding(rule, message, path, line, test=test))
