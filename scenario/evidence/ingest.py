"""Storing the log of a TE run as a run of ours."""

import time
from collections import Counter
from collections.abc import Mapping
from functools import cache
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from scenario import __version__
from scenario.core.git import commit_of
from scenario.evidence.c_tests import CTest, CTestFinder
from scenario.evidence.te_results import result_of
from scenario.results.history import Summary, summary_of
from scenario.results.intake import open_intake, relabel
from scenario.results.record import IngestedLog, Result, Run
from scenario.results.store import Store
from scenario.suite.root import Suite
from scenario.te.log import LogReader, pieces_of


class Tested(NamedTuple):
    """What a run tested, as the caller says."""

    target: str = ""
    project: str = ""
    labels: Mapping[str, str] = {}


def ingest(
    suite: Suite, store: Store, file: BufferedReader, path: Path, tested: Tested
) -> tuple[Summary, bool]:
    """Give the run, and whether it is new. A log that is there already only takes `tested`."""
    finder, log = CTestFinder(suite), LogReader()
    auxiliary, undescribed = Counter[str](), Counter[str]()
    manifests: set[str] = set()

    @cache
    def planned(test: CTest, objective: str) -> Result:
        return Result(
            test.capability._replace(description=test.capability.description or objective),
            tested.target,
            project=tested.project,
            procedure=test.code,
            procedure_hash=test.code_hash,
            source=test.source,
        )

    with open_intake(store) as intake:
        for iteration in log.read(pieces_of(file, path)):
            test = finder.find(iteration.suite, iteration.path, iteration.entity)
            objective = "" if test.described else iteration.objective
            result = result_of(iteration, test, planned(test, objective))
            name = result.capability.id
            if wrong := result.outcome not in ("passed", "skipped"):
                manifests.add(test.manifest_hash)
            if test.described or iteration.numbered:
                undescribed[name] += not test.described
                intake.add(result)
            else:
                auxiliary[name] += 1
                if wrong:
                    log.faults[f"{name}: {result.reason}"] = None
        started = log.started or time.time()
        commit, dirty = commit_of(suite.root)
        run = Run(
            started,
            finished=max(log.finished or started, started),
            project=tested.project,
            commit=commit,
            dirty=dirty,
            version=__version__,
            labels={**log.tags, **tested.labels},
            faults=tuple(filter(None, (log.cut, *log.faults))),
            log=IngestedLog(
                path.name,
                log.digest.hexdigest(),
                not log.cut,
                dict(auxiliary),
                dict(+undescribed),
                tested.target,
                tuple(sorted(manifests)),
            ),
        )
        run_id, new = intake.commit(run)
    if not new:
        relabel(store, run_id, *tested)
    with store.reading() as reader:
        return summary_of(reader, run_id), new
