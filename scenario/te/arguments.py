"""The arguments, variables and types of a package.xml, and the values that TE's Tester gives."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar
from xml.etree.ElementTree import Element

from scenario.core.findings import suggestion
from scenario.spec.model import collapse
from scenario.te.grammar import Rejected

T = TypeVar("T")

GLOBAL_PREFIX = "VAR."  # with which the Tester logs a global variable in place of its text
MAX_VALUES = 100_000  # of one argument


class Undeclared(Rejected):
    """An element names a variable, a type or a template that is not in reach."""


class Choice(NamedTuple):
    """One of the values that an argument takes."""

    text: str = ""  # as it is written
    fields: tuple[tuple[str, str], ...] = ()  # each is logged with this suffix to the name
    names: tuple[str, ...] = ()  # of the types, variables and values by which it was reached
    variable: str = ""  # that it is a value of
    is_global: bool = False  # that variable, so the Tester logs its name
    requirements: frozenset[str] = frozenset()  # of all the values by which it was reached
    own_requirements: frozenset[str] = frozenset()  # of the one that has the text
    outer: str = ""  # it stands for the argument of this name of the run around its session

    def as_logged(self, name: str) -> list[tuple[str, str]]:
        """Give the parameters that an argument with this value has in TE's log."""
        if self.is_global:
            return [(name, GLOBAL_PREFIX + self.variable)]
        return [
            (name + suffix, collapse(text)) for suffix, text in self.fields or [("", self.text)]
        ]

    @property
    def shown(self) -> str:
        """How a person would name it. An environment goes by its variable."""
        if self.is_global or (self.variable and "{" in self.text):
            return self.variable
        fields = (f"{suffix.lstrip('_')}={text}".lstrip("=") for suffix, text in self.fields)
        return collapse(" ".join(fields) or self.text)

    def by_way_of(self, name: str, requirements: frozenset[str] = frozenset()) -> "Choice":
        if not (name or requirements):
            return self
        names = (name, *self.names) if name else self.names
        return self._replace(names=names, requirements=self.requirements | requirements)


@dataclass(eq=False)
class _WrittenValue:
    """A `<value>`. It is plain, or else the same as another, a variable, or all of a type."""

    element: Element
    name: str = ""
    requirements: frozenset[str] = frozenset()
    plain: Choice | None = None
    same_as: "_WrittenValue | None" = None
    variable: str = ""
    all_of: "ValueType | None" = None

    @property
    def size(self) -> int:
        """How many values the Tester takes it for when it picks one. A variable counts as one."""
        return self.all_of.size if self.all_of else 1

    def choices(self, scope: "SessionScope | None") -> list[Choice]:
        """List what it stands for. With no `scope`, a variable is left to the enclosing run."""
        if self.plain:
            found = [self.plain]
        elif self.same_as:
            found = self.same_as.choices(scope)
        elif self.all_of:
            found = self.all_of.choices
        elif scope:
            variable = scope.variable(self.variable, self.element)
            found = [choice.by_way_of(variable.name) for choice in variable.choices(None)]
        else:
            found = [Choice(outer=self.variable)]
        return [choice.by_way_of(self.name, self.requirements) for choice in found]

    def as_padding(self) -> Choice:
        """Give it as it fills up a short list. There the Tester follows no type and no variable."""
        value = self
        while value.same_as:
            value = value.same_as
        return value.choices(None)[0]._replace(requirements=frozenset())


@dataclass(eq=False)
class ValueType:
    """An `<enum>`, or the type `boolean`."""

    name: str
    values: list[_WrittenValue]
    scope: "SessionScope | None" = None

    @cached_property
    def size(self) -> int:
        return sum(value.size for value in self.values)

    @cached_property
    def choices(self) -> list[Choice]:
        return [choice.by_way_of(self.name) for choice in _choices_of(self.values, self.scope)]


def _choices_of(values: list[_WrittenValue], scope: "SessionScope | None") -> list[Choice]:
    choices: list[Choice] = []
    for value in values:
        choices += value.choices(scope)
        if len(choices) > MAX_VALUES:
            raise Rejected(f"this has over {MAX_VALUES:,} values", value.element)
    return choices


@dataclass(eq=False)
class Argument:
    """An `<arg>` or a `<var>`."""

    name: str
    values: list[_WrittenValue]
    is_logged: bool  # a `<var>` only multiplies
    list_name: str | None  # the arguments of one list advance together
    padding: _WrittenValue
    of_type: ValueType | None = None  # if its values are those of a type

    def choices(self, scope: "SessionScope | None") -> list[Choice]:
        return self.of_type.choices if self.of_type else _choices_of(self.values, scope)

    def in_turn(self, scope: "SessionScope") -> list[Choice]:
        """Give the value of each round, if it is in no list.

        A variable adds a round for each of its values, but the Tester picks as if it had one. So a
        reference to a variable with the values 1 and 2 gives 1 twice.
        """
        choices, size = self.choices(scope), sum(value.size for value in self.values)
        return [choices[index * size // len(choices)] for index in range(len(choices))]


_BOOLEAN = ValueType(
    "boolean",
    [
        _WrittenValue(Element("value"), text.lower(), plain=Choice(text))
        for text in ("FALSE", "TRUE")
    ],
)


@dataclass(eq=False)
class SessionScope:
    """What a session declares. The sessions around it are in reach too, across packages."""

    parent: "SessionScope | None" = None
    variables: dict[str, Argument] = field(default_factory=dict)  # with its own `<arg>`s
    types: dict[str, ValueType] = field(default_factory=dict)

    def variable(self, name: str, user: Element) -> Argument:
        return found_in([scope.variables for scope in self._outwards()], "variable", name, user)

    def declare(self, element: Element) -> None:
        """Take in an `<enum>`, a `<var>` or an `<arg>`."""
        if element.tag != "enum":
            argument = self.argument(element)
            self.variables[argument.name] = argument
        elif values := self._values_in(element):
            name = required(element, "name")
            self.types[name] = ValueType(name, values, self)
        else:
            raise Rejected("this <enum> has no values", element)

    def argument(self, element: Element) -> Argument:
        """Read an `<arg>` or a `<var>`."""
        name, values = required(element, "name"), self._values_in(element)
        text, reference = element.get("value"), element.get("ref")
        if (text is not None) + (reference is not None) + bool(values) > 1:
            raise Rejected(f"{name} may have only one of value=, ref= and <value>", element)
        preferred = None
        if (preferred_name := element.get("preferred")) is not None:
            preferred = _named(values, preferred_name)
            if preferred is None:
                raise Rejected(f"{name} has no value named {preferred_name} to prefer", element)
        of_type = None if values else self._type_of(element)
        if of_type:
            values = of_type.values
        elif text is not None:
            values = [_WrittenValue(element, plain=Choice(text))]
        elif not values:
            values = [_WrittenValue(element, variable=name if reference is None else reference)]
        is_variable, first = element.tag == "var", values[0]
        is_global = element.get("global") == "true"
        if is_variable and first.plain and not of_type:
            first.plain = first.plain._replace(variable=name, is_global=is_global and text is None)
        padding = preferred or first
        return Argument(name, values, not is_variable, element.get("list"), padding, of_type)

    def _outwards(self) -> Iterator["SessionScope"]:
        scope: SessionScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def _type_of(self, element: Element) -> ValueType | None:
        name = element.get("type")
        if name is None:
            return None
        tables = [*(scope.types for scope in self._outwards()), {"boolean": _BOOLEAN}]
        return found_in(tables, "type", name, element)

    def _values_in(self, parent: Element) -> list[_WrittenValue]:
        values: list[_WrittenValue] = []
        usual_type = self._type_of(parent)
        for element in parent:
            if element.tag != "value":
                raise Rejected(f"<{parent.tag}> cannot hold <{element.tag}>", element)
            values.append(_value_of(element, self._type_of(element) or usual_type, values))
        return values


def _value_of(
    element: Element, its_type: ValueType | None, earlier: list[_WrittenValue]
) -> _WrittenValue:
    requirements = frozenset(filter(None, element.get("reqs", "").split(",")))
    value = _WrittenValue(element, element.get("name", ""), requirements)
    reference, plain = element.get("ref"), _plain_of(element)
    if reference is not None and reference != value.name:
        if plain:
            raise Rejected("a <value> cannot have both ref= and a text", element)
        value.same_as = _named([*earlier, *(its_type.values if its_type else ())], reference)
        value.variable = "" if value.same_as else reference
    elif plain and its_type:
        value.plain = next(
            (
                one
                for one in its_type.choices
                if (one.text, one.fields) == (plain.text, plain.fields)
            ),
            None,
        )
        if value.plain is None:
            raise Rejected(f'"{collapse(plain.text)}" is no value of its type', element)
        value.plain = value.plain._replace(requirements=value.plain.own_requirements)
    elif plain or its_type:
        value.plain = plain and plain._replace(own_requirements=requirements)
        value.all_of = its_type
    else:
        raise Rejected("this <value> is empty", element)
    return value


def _plain_of(value: Element) -> Choice | None:
    """Read the text or the fields of a `<value>`."""
    if not len(value):
        return Choice(value.text) if value.text else None
    fields, seen = [], Counter[str]()
    for element in value:
        if element.tag != "field":
            raise Rejected(f"<value> cannot hold <{element.tag}>", element)
        suffix = f"_{element.attrib['name']}" if "name" in element.attrib else ""
        number = str(seen[suffix] or "")
        joint = "_" if number and re.search(r"[\d_]$", suffix) else ""
        fields.append((suffix + joint + number, element.text or ""))
        seen[suffix] += 1
    return Choice(fields=tuple(fields))


def _named(values: list[_WrittenValue], name: str) -> _WrittenValue | None:
    return next((value for value in values if value.name == name), None)


def required(element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise Rejected(f"this <{element.tag}> has no {attribute}=", element)
    return element.attrib[attribute]


def found_in(tables: Sequence[Mapping[str, T]], kind: str, name: str, user: Element) -> T:
    """Look a name up in the tables of some sessions, of which the nearest comes first."""
    for table in tables:
        if name in table:
            return table[name]
    near = suggestion(name, (known for table in tables for known in table))
    raise Undeclared(f"the {kind} {name} is not declared{near}", user)
