"""Tables of named things that an installed package can add to."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from scenario.core.findings import suggestion

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")

consulted: set[str] = set()  # the groups of entry points that this process has read


class NotInTable(KeyError):
    """A name is neither built in nor given by a plugin that works."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes


class PluginTable(Mapping[str, T]):
    """The built-in things of one kind, and those that the entry points of `group` add.

    Reading entry points is slow, so only a name that is not built in causes it.
    """

    def __init__(
        self, noun: str, group: str, kind: Callable[..., object], built_in: Mapping[str, T | str]
    ) -> None:
        """Make a table of instances or subclasses of `kind`. A "module:name" loads on demand."""
        self._noun, self._group, self._kind = noun, group, kind
        self._built_in = built_in
        self._loaded: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            self._loaded[name] = self._load(name) if name in self._built_in else self._plugin(name)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._built_in or name in _entry_points(self._group)

    def __iter__(self) -> Iterator[str]:
        return iter({**self._built_in, **_entry_points(self._group)})

    def __len__(self) -> int:
        return len([*iter(self)])

    @property
    def built_in(self) -> Collection[str]:
        return self._built_in.keys()

    def _load(self, name: str) -> T:
        thing = self._built_in[name]
        if not isinstance(thing, str):
            return thing
        module, _, member = thing.partition(":")
        loaded: T = getattr(import_module(module), member)
        return loaded

    def _plugin(self, name: str) -> T:
        offers = _entry_points(self._group).get(name, [])
        if not offers:
            hint = suggestion(name.lower(), self) or f"; there are {', '.join(self)}"
            raise NotInTable(f"unknown {self._noun} {name}{hint}")
        if len(offers) > 1:
            rivals = " and ".join(offer.value for offer in offers)
            raise NotInTable(f"two plugins give the {self._noun} {name}: {rivals}")
        try:
            thing: T = offers[0].load()
            assert isinstance(self._kind, type)
            if not issubclass(thing if isinstance(thing, type) else type(thing), self._kind):
                raise TypeError(f"it is no {self._kind.__name__}")
        except Exception as error:
            plugin = f"the plugin {offers[0].value} for the {self._noun} {name}"
            raise NotInTable(f"{plugin} cannot be loaded: {error}") from error
        return thing


@cache
def _entry_points(group: str) -> "dict[str, list[EntryPoint]]":
    from importlib.metadata import entry_points

    consulted.add(group)
    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=group):
        found.setdefault(point.name, []).append(point)
    return found


def installed(group: str) -> list["EntryPoint"]:
    """List the entry points of a group."""
    return [point for points in _entry_points(group).values() for point in points]
