"""What every format says of a run as a whole, besides its counts."""

from scenario.reports.wording import case_name, counted, duration
from scenario.results.record import Result, Run
from scenario.results.verdict import flaky

# Waiting for silence is worth a word from this length on, and from this share of the cases' time.
_MUCH_SILENCE_MS, _MUCH_SILENCE_SHARE = 1000, 0.2


def labels_of(run: Run) -> list[tuple[str, str]]:
    """A run's labels. Those with no value, as TRC's tags are, go together."""
    tags = " ".join(name for name, value in run.labels.items() if not value)
    return [(name, value) for name, value in (*run.labels.items(), ("tags", tags)) if value]


def tested(run: Run) -> list[tuple[str, str]]:
    """What a run tested: its labels, and the values that its packages' setups captured."""
    found: dict[str, dict[str, dict[str, None]]] = {}
    for setup in run.setups:
        for name, value in setup.captured.items():
            place = f"{setup.target} on {setup.bench}".removeprefix(" on ")
            found.setdefault(name, {}).setdefault(value, {})[place] = None
    facts = labels_of(run)
    for name, values in found.items():
        told = (
            f"{value} ({', '.join(at)})" if len(values) > 1 else value
            for value, at in values.items()
        )
        facts.append((name, "; ".join(told)))
    return facts


def caveats(run: Run) -> list[str]:
    """What a reader must know before trusting a run's counts, each to follow "the run was"."""
    notes = [f"judged again from run {run.rejudges}, with no bench"] if run.rejudges else []
    if run.interrupted:
        notes.append("interrupted")
    elif run.finished is None:
        notes.append("unfinished: killed, or still going")
    if count := sum(one.cause == "unfinished" and not one.started for one in run.results):
        notes[-1:] = [f"{note}, with {counted(count, 'case')} not begun" for note in notes[-1:]]
    return notes


def remarks(run: Run) -> list[str]:
    """What else happened in a run that no one result tells."""
    notes = [f"error: {fault}" for fault in run.faults]
    notes += (
        f"flaky: {one.capability.id} on {case_name(one._replace(repetition=0))}"
        for one in flaky(run.results)
    )
    if run.log:
        for title, counts in (
            ("prologues and epilogues", run.log.auxiliary),
            ("tests that no markdown describes", run.log.undescribed),
        ):
            if counts:
                names = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
                notes.append(f"{title}: {names}")
    return notes + _silence_in(run)


def _silence_in(run: Run) -> list[str]:
    """Say how long a run waited for silence to end its replies, if that is much."""
    results = [*run.results, *run.setups]
    waited, whole = sum(one.silence_ms for one in results), sum(one.elapsed_ms for one in results)
    if waited < max(_MUCH_SILENCE_MS, _MUCH_SILENCE_SHARE * whole):
        return []
    worst = max(results, key=lambda one: one.silence_ms).capability.id
    return [
        f"slow: {duration(waited)} ({waited / max(waited, whole):.0%} of the cases' time) went on "
        f"waiting for silence to end a reply, most of all in {worst}; "
        "say where replies end with until, length or prompt, or else lower idle_ms"
    ]


def spoilt_between_cases(run: Run) -> list[Result]:
    """The teardowns and the like that went wrong. A setup that did is told by its cases."""
    return [one for one in run.setups if one.role != "setup" and one.outcome in ("failed", "error")]
