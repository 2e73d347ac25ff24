import pytest

from scenario.steps.binding import bind, combinations
from scenario.steps.model import Secret
from scenario.steps.placeholders import Unusable, render


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("$A ${b} ${rx-queues}", "$B 2 3"),
        ("$$A $$$A", "$A $$B"),
        ("$1 $i $? $( $ $Ab ${b:-x} $_", "$1 $i $? $( $ $Ab ${b:-x} $_"),
        ("x$A-y$A", "x$B-y$B"),
    ],
)
def test_placeholders_are_rendered_once(text, rendered):
    assert render(text, {"A": "$B", "B": "no", "b": "2", "rx-queues": "3"}) == rendered


def test_later_layers_win_and_a_secret_s_name_stays_secret():
    below = {"A": "case", "B": "case", "C": "case", "S": Secret("UNSET"), "T": Secret("SET")}
    binding = bind(below, {"B": "bench", "C": "bench"}, {"C": "c", "S": "s"}, "ST", {"SET": "t"})
    assert binding.values == {"A": "case", "B": "bench", "C": "c", "S": "s", "T": "t"}
    assert (binding.secrets, binding.from_bench) == ({"S", "T"}, {"B"})


def test_an_empty_secret_is_a_missing_one():
    with pytest.raises(Unusable, match="set KEY in the environment"):
        bind({"S": Secret("KEY")}, {}, {}, "S", {"KEY": ""}).require("S")


def test_a_matrix_gives_each_combination_and_a_pin_narrows_it():
    matrix = {"A": ("1", "2"), "B": ("x", "y")}
    assert ["".join(row.values()) for row in combinations(matrix, {})] == ["1x", "1y", "2x", "2y"]
    assert combinations(matrix, {"A": "9", "B": "y"}) == [{"A": "9", "B": "y"}]
    with pytest.raises(Unusable, match="limit"):
        combinations({str(n): ("0", "1") for n in range(64)}, {})
