"""From a name as people type it to a capability's stored results."""

from scenario.core.findings import WrongCall, suggestion
from scenario.results.history import HistoryEntry, capability_ids, latest_entries
from scenario.results.store import Store, open_store, store_path
from scenario.suite.root import Suite
from scenario.suite.selection import UnknownName, select


def entries_of(suite: Suite, store: Store, name: str, limit: int) -> list[HistoryEntry]:
    """Find a test's latest results. The store is asked first, since it knows deleted tests too."""
    if entries := latest_entries(store, name, limit):
        return entries
    try:
        references = [test.reference for test in select(suite, [name]).tests]
    except UnknownName as error:
        hint = suggestion(name, capability_ids(store))
        if not hint:
            raise
        raise WrongCall(f"no capability is named {name}{hint}") from error
    if len(references) != 1:
        raise WrongCall(f"{name} holds {len(references)} tests; name one of them")
    if entries := latest_entries(store, references[0], limit):
        return entries
    raise WrongCall(f"{references[0]} has not been run yet")


def last_results(suite: Suite, reference: str) -> list[HistoryEntry]:
    """Give a test's results in the last run that had it, or none if the suite has no store."""
    if not store_path(suite.root).exists():
        return []
    with open_store(suite.root, create=False) as store:
        return latest_entries(store, reference, 1)
