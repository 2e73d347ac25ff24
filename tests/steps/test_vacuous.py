"""Expectations that a step's own keys make true."""

import pytest

from tests.support.writing import case, expect, procedure

TEXT = {"encoding": "text", "until": "OK"}
SAMPLES = [
    ({"length": 7}, ("length", "equals", 7), True),
    ({"length": 7}, ("length", "between", [1, 8]), True),
    ({"length": 7}, ("length", "not_equals", 0), True),
    ({"length": 7}, ("length", "equals", 6), False),
    ({"length": 7, "idle_ms": 5}, ("length", "equals", 7), False),
    ({"length": 7, "idle_ms": 5}, ("length", "at_most", 7), True),
    ({"length": 7, "until": "0a"}, ("length", "equals", 7), False),
    ({"length": 1}, ("hex", "not_equals", "6a82"), True),
    ({"length": 2}, ("hex", "not_equals", "6a82"), False),
    ({"until": "9000"}, ("hex[-4:]", "equals", "9000"), True),
    ({"until": "9000"}, ("hex[-6:]", "not_equals", "019000"), False),
    ({"until": "9000"}, ("hex[0:4]", "equals", "9000"), False),
    ({"until": "9000"}, ("length", "greater_than", 0), True),
    (TEXT, ("text", "contains", "OK"), True),
    (TEXT, ("text", "contains", "NOT OK"), False),
    (TEXT, ("text", "equals", "OK"), False),
    (TEXT, ("text", "matches", "OK|ERROR"), True),
    (TEXT, ("text", "matches", "^OK"), False),
    (TEXT, ("text", "matches", r"\bOK"), False),
    ({"encoding": "text", "until_pattern": "OK|NO"}, ("text", "matches", "OK|NO"), True),
    ({"encoding": "text", "until_pattern": "OK|NO"}, ("text", "matches", "OK"), False),
    ({"timeout_ms": 500}, ("length", "at_least", 0), True),
    (TEXT, ("text", "not_contains", "ERROR"), False),
    ({"timeout_ms": 500}, ("elapsed_ms", "less_than", 2000), True),
    ({"timeout_ms": 500}, ("elapsed_ms", "less_than", 500), False),
    ({"timeout_ms": 500}, ("elapsed_ms", "between", [100, 2000]), False),
    ({"timeout_ms": 500, "pace_ms": 900}, ("elapsed_ms", "less_than", 600), False),
    ({"encoding": "text", "until_pattern": "^OK$"}, ("text", "matches", "^OK$"), False),
]


@pytest.mark.parametrize("language", ["case", "python"])
@pytest.mark.parametrize(("keys", "expectation", "is_vacuous"), SAMPLES)
def test_check_reports_what_cannot_fail(tree, cli, language, keys, expectation, is_vacuous):
    if language == "case":
        step = {"command": "serial_write", "script": "01", "assertions": [expect(*expectation)]}
        tree({"a.yaml": case(step | keys)})
    else:
        options = ", ".join(f"{key}={value!r}" for key, value in keys.items())
        arguments = (f"reply.{expectation[0]}", *expectation[1:])
        tree(procedure(f"reply = t.serial_write(frame, {options})\nt.expect{arguments}"))
    done = cli("check")
    assert (done.exit_code, "expectation-vacuous" in done.output) == (is_vacuous, is_vacuous)


@pytest.mark.parametrize(("expected", "status"), [("$N", 1), ("$M", 0)])
def test_one_parameter_on_both_sides_needs_no_value(tree, cli, expected, status):
    step = {"command": "serial_write", "script": "01", "length": "$N"}
    tree({"a.yaml": case(step | {"assertions": [expect("length", "equals", expected)]})})
    assert cli("check").exit_code == status


def test_a_port_s_default_and_a_later_step_count_too(tree, cli):
    opening = {"command": "open_serial", "length": "$N"}
    judging = {"assertions": [expect("length", "equals", "$N")]}
    steps = opening, {"command": "serial_write", "script": "0102"}, judging
    tree({"a.yaml": case(*steps, parameters={"N": 2})})
    assert "length cuts the reply at 2 bytes" in cli("check").output


def test_a_read_s_time_is_not_bound_by_its_timeout(tree, cli):
    limit = expect("elapsed_ms", "less_than", 600)
    tree({"a.yaml": case({"command": "serial_read", "timeout_ms": 500, "assertions": [limit]})})
    assert cli("check").exit_code == 0


def test_until_in_hex_does_not_bring_the_same_digits_as_text(tree, cli):
    step = {"command": "serial_write", "script": "01", "until": "90"}
    tree({"a.yaml": case(step | {"assertions": [expect("text", "contains", "90")]})})
    assert cli("check").exit_code == 0
