"""Publishing a suite as a static site."""

import time
from pathlib import Path
from typing import NamedTuple

from scenario.checking.check import nothing_described
from scenario.checking.listing import listing
from scenario.core.findings import Refusal
from scenario.core.git import commit_of
from scenario.evidence.coverage import coverage, result_reader
from scenario.evidence.site_folder import write_site
from scenario.reports.site.files import Site, files_of
from scenario.results.store import store_path
from scenario.run.plan.plan import RunRequest
from scenario.suite.cache import Cache
from scenario.suite.root import Suite
from scenario.suite.selection import select


class Published(NamedTuple):
    tests: int
    with_results: bool


def publish(
    suite: Suite, folder: Path, title: str, results: RunRequest | None, db: Path | None = None
) -> Published:
    """Write the site into a folder. `results` chooses those to show, if the suite has any.

    A file that describes tests is refused if it has an error, since the site could lack some.
    """
    listed = listing(suite)
    if not listed.ok:
        raise Refusal(*(finding for finding in listed.findings if finding.severity == "error"))
    stubs = {test.reference for test in listed.tests if test.stub}
    tests = select(suite, (), Cache(suite)).tests
    for test in tests:
        if not (test.spec or test.readable):
            raise Refusal(*test.loaded.findings)
    if not tests:
        raise nothing_described(suite, "publish", listed.findings)
    counted = any(test.capability.status != "deprecated" for test in tests)
    has_store = db is not None or store_path(suite.root).exists()
    covered = coverage(suite, results, db) if results and counted and has_store else None
    site = Site(suite.root, title, tests, stubs, covered, *commit_of(suite.root), time.time())
    with result_reader(suite.root, db) as read:
        write_site(folder, files_of(site, read))
    return Published(len(tests), covered is not None)
