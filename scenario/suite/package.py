"""The scenarios of one directory: its package.md and the per-test files that it links."""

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
        if "package.md" not in folder.names or self._read_package():
            self._report_strays()
            self._report_unlinked_files()
        lines = {folder.path / name: page.lines for name, page in self.pages.items()}
        self.findings = [with_odd_space_named(f, lines.get(f.path, ())) for f in self.findings]

    def _parse(self, name: str, test_level: int) -> Page:
        path = self.folder.path / name
        page = parse_page(decode(self.folder.read(name), path), path, test_level)
        if page.language_line and page.language not in LANGUAGES:
            message = f"language must be one of {', '.join(LANGUAGES)}"
            page.findings.append(Finding("front-matter", message, path, page.language_line))
        return page

    def _read_package(self) -> bool:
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
            if (first := first_lines.setdefault(test.name, test.line)) != test.line:
                message = f"{test.name} is described twice, first on line {first}"
                self._report("test-duplicate", message, self.path, test.line, test.name)
            elif spec := (self._follow(test) if isinstance(test, PageLink) else test):
                language = spec.language or page.language
                self.specs[test.name] = spec._replace(language=language)
        return True

    def _follow(self, link: PageLink) -> Spec | None:
        name = posixpath.normpath(link.target)
        problem = f"but {name} does not open with # {link.name}: summary"
        if name.startswith(("../", "/")):
            problem = "but it leaves the package; move the file beside package.md"
        else:
            try:
                page = self.pages[name] = self._parse(name, 1)
            except Refusal as refusal:
                if exists(self.folder.path / name):
                    self.findings += (f._replace(test=link.name) for f in refusal.findings)
                    return None
                problem = f"but there is no file {name}"
            else:
                first = next((test for test in page.tests if isinstance(test, Spec)), None)
                if first and first.name == link.name:
                    self.findings += (f._replace(test=link.name) for f in page.findings)
                    self._report_extra_tests(page, first)
                    return first
                del self.pages[name]
        message = f"this link was read as a reference to the test {link.name}, {problem}"
        self._report("test-link", message, self.path, link.line, link.name)
        return None

    def _report_extra_tests(self, page: Page, own: Spec) -> None:
        for test in page.tests:
            if test is not own:
                message = f"a per-test file holds one test; list {test.name} in package.md only"
                self._report_stray(MisplacedTest((test.name,), test.line, message, True), own.path)

    def _report_strays(self) -> None:
        for name, page in self.pages.items():
            for stray in page.misplaced_tests:
                self._report_stray(stray, self.folder.path / name)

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
        tests = [test for test in page.tests if isinstance(test, Spec) and test.steps]
        if (
            tests or any(stray.certain for stray in page.misplaced_tests)
        ) and not self._linked_above(path):
            name = tests[0].name if tests else path.stem
            message = f"nothing links this scenario; add - [{name}]({path.name}) to package.md"
            if name in self.specs:
                message = f"nothing links this scenario, and package.md has another {name}"
            self._report_stray(
                MisplacedTest((name, path.stem), page.title_line, message, bool(tests)), path
            )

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

    def _report_stray(self, stray: MisplacedTest, path: Path) -> None:
        """Report a near miss of a test. It is an error if it leaves code unchecked."""
        names, line, message, certain, mild = stray
        for name in filter(self._is_implemented, names):
            if name not in self.specs or (certain and name == names[0]):
                severity: Severity = "warning" if mild else "error"
                self.findings.append(Finding("test-lost", message, path, line, severity, name))
                return
        if certain:
            self.findings.append(Finding("test-lost", message, path, line, "warning"))

    def _report(self, rule: str, message: str, path: Path, line: int, test: str) -> None:
        self.findings.append(Finding(rule, message, path, line, test=test))
