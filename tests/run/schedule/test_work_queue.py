"""The queue by itself, under benches that do all they can in a random order."""

import random

import pytest
from msgspec.structs import replace

from scenario.results.record import Capability, Result
from scenario.run.benches import Bench
from scenario.run.model import Case, Setup
from scenario.run.schedule.work_queue import WorkQueue


@pytest.mark.parametrize("seed", range(50))
def test_each_case_begins_at_most_once_and_ends_exactly_once(seed):
    rng, rows, planned = random.Random(seed), [], Result(Capability("a", "A"))
    setups = [Setup(key, Case(planned), None, None) for key in "pq"]
    cases = [Case(planned, None, at, tuple(setups[: rng.randrange(3)])) for at in range(30)]
    queue = WorkQueue([Bench(name) for name in "xyz"], rows.append, 30, rng.choice([None, 4]))
    queue.put(cases)
    begun, ended, offered = [], [], {}
    while busy := [name for name in "xyz" if offered.get(name) or queue.has_work(name)]:
        name, fate = rng.choice(busy), rng.random()
        case = offered.pop(name, None)
        if case is None:
            offered[name] = queue.take(name, rng.choice([[], ["p"], ["p", "q"]]))
        elif fate < 0.05:
            queue.lose(name, "it is gone")
        elif fate < 0.1 and case.setups:
            queue.decline(name, case.setups[-1].key, 99, planned.ended("error", "no boot"))
        else:
            begun.append(case.position)
            queue.note(case.position, result := replace(planned, bench=name))
            if fate < 0.2:
                queue.recover(name, "it crashed", is_killed=False)
                continue
            queue.note(case.position, result.ended(rng.choice(["passed", "failed"]), ""))
            ended.append(case.position)
    queue.end_the_rest()
    assert len(begun) == len(set(begun))
    assert sorted([*ended, *(row.position for row in rows)]) == list(range(30))
    assert "passed" not in [row.outcome for row in rows]


@pytest.mark.parametrize("seed", range(100))
def test_a_bench_that_stands_back_takes_just_what_no_sound_one_can(seed):
    rng, planned = random.Random(seed), Result(Capability("a", "A"))
    setups = [Setup(key, Case(planned), None, None) for key in "pq"]
    left = {at: Case(planned, None, at, (rng.choice(setups),)) for at in range(20)}
    queue = WorkQueue([Bench(name) for name in "xyz"], lambda row: None, 20)
    queue.put(list(left.values()))
    able, sound = {name: {"p", "q"} for name in "xyz"}, set("xyz")
    for _ in range(60):
        name, fate = rng.choice("xyz"), rng.random()
        of_others = set().union(*(able[other] for other in sound - {name}))
        own = able[name] if name in sound else able[name] - of_others
        due = [at for at, case in left.items() if case.setups[0].key in own]
        may_get_work = any(case.setups[0].key in able[name] for case in left.values())
        assert (queue.has_work(name), queue.may_get_work(name)) == (bool(due), may_get_work)
        if fate < 0.04:
            queue.lose(name, "it is gone")
            able[name], sound = set(), sound - {name}
        elif fate < 0.1:
            queue.decline(name, key := rng.choice("pq"), 99, planned.ended("error", "no boot"))
            able[name].discard(key)
        elif fate < 0.25:
            queue.stand_back(name, "it is silent")
            sound = sound - {name} or sound
        elif due:
            assert queue.take(name, []) is left.pop(due[0])
            queue.note(due[0], planned.ended("passed", ""))
