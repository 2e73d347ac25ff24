"""Real programs behind a line that slips in log lines and loses characters."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.noisy_cases import PROGRAMS, WAYS, run_cases, wrong_ones


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_broken_case_passes(need, tmp_path, name):
    need(name)

    def run_way(way):
        return run_cases(tmp_path / way, "quick", name, way, faults=["logs+loss"])

    with ThreadPoolExecutor(len(WAYS)) as pool:
        results = [result for some in pool.map(run_way, WAYS) for result in some]
    failed, passed = wrong_ones(results)
    assert not passed
    assert len(failed) <= 1, [each["reason"] for each in failed]  # where it cannot tell, it errs
