import os
import random
import subprocess

import pytest

from scenario.steps.binding import bind, combinations
from scenario.steps.model import Secret
from scenario.steps.placeholders import Unusable, render
from scenario.steps.shell import parse_script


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


# Each prints the value between < and >.
POSITIONS = {
    "bare": "printf '<%s>' $V",
    "in a word": "printf %s '<'${V}\\>",
    "single quotes": "printf %s '<$V>'",
    "double quotes": 'printf %s "<$V>"',
    "an apostrophe in quotes": ": \"it's\"; printf '<%s>' $V",
    "after a comment": "# it's $UNKNOWN\nprintf '<%s>' $V",
    "not a comment": ": a#b $# ; printf '<%s>' $V",
    "substitution": "printf %s \"$(printf '<%s>' $V)\"",
    "quotes in a substitution": "printf %s \"$(printf %s '<$V>')\"",
    "after a substitution": 'printf %s "$(: ")")<$V>"',
    "case in a substitution": "printf %s \"$(case a in a) printf '<%s>' $V;; esac)\"",
    "a default": "printf '<%s>' \"${unset:-$V}\"",
    "a bare default": "printf '<%s>' ${unset:-$V}",
    "an assignment": "x=$V; printf '<%s>' \"$x\"",
    "after a sum": ": $((1 << (2))); printf '<%s>' $V",
    "here-document": "cat <<EOF\n<$V>\nEOF",
    "quoted here-document": "cat <<'EOF'\n<$V>\nEOF",
    "after a here-document": ": <<-\"END\"\n\tit's\n\tEND\nprintf '<%s>' $V",
    "the second here-document": ": <<A; cat <<B\n'$V\nA\n<$V>\nB\n",
    "here-document in a substitution": 'printf %s "$(cat <<E\n<$V>\nE\n)"',
}
BITS = [*" '\"\\$`;*?#&|<>(){}~!\n\té%", "$(touch pwned)", "`touch pwned`", "$V", "-n", "a", "  "]


def output(shell, script, variables, cwd):
    environment = {**os.environ, **variables}
    done = subprocess.run([shell, "-ec", script], env=environment, cwd=cwd, capture_output=True)
    return (done.stdout + done.stderr).decode().removesuffix("\n")


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("position", POSITIONS)
def test_a_value_is_data_wherever_it_stands(position, shell, need, tmp_path):
    chance, script = random.Random(position), parse_script(POSITIONS[position])
    randoms = ("".join(chance.choices(BITS, k=5)) for _ in range(6))
    for value in ["", "*", "".join(BITS), *randoms]:
        assert output(need(shell), *script.runnable({"V": value}), tmp_path) == f"<{value}>"
        assert output(need(shell), script.readable({"V": value}), {}, tmp_path) == f"<{value}>"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("echo a b | awk '{print $1, $$NF}'", "a b"),
        ('echo \\$V "\\$V"', "$V $V"),
        ('echo "`echo $V`"', "4  2"),
        ("printf %s '\\$V'", "\\4  2"),
        ("printf %s \\\\$V", "\\4  2"),
        ("cat <<'E'\n$i `x` \\$V \\\nE", "$i `x` \\4  2 \\"),
        ("cat <<E\nE$V\nE\n", "E4  2"),
        ("echo $(($N + 1))", "42"),
    ],
)
def test_the_shell_s_own_syntax_is_left_alone(script, printed, tmp_path):
    runnable = parse_script(script).runnable({"V": "4  2", "N": "41"})
    assert output("sh", *runnable, tmp_path) == printed


def test_a_value_cannot_end_a_here_document(tmp_path):
    runnable = parse_script("cat <<'E'\n$V\nE").runnable({"V": "E\nEND_E\ntouch pwned"})
    assert output("sh", *runnable, tmp_path) == "E\nEND_E\ntouch pwned"


def test_only_a_number_may_stand_in_a_sum():
    with pytest.raises(Unusable, match="whole number"):
        parse_script("echo $(($V))").runnable({"V": "a[$(touch pwned)]"})


@pytest.mark.parametrize("seed", range(5))
def test_no_script_ever_holds_a_value(seed):
    chance = random.Random(seed)
    bits = [*BITS, "$V", "${V}", "<<E", "<<'E'", "\nE\n", "$((", "$(", "${", "case a in ", " esac"]
    for _ in range(2000):
        script = parse_script("".join(chance.choices(bits, k=chance.randint(1, 14))))
        text, variables = script.runnable(dict.fromkeys(script.names, "31337"))
        assert "31337" not in text
        assert all(f"${{{name}}}" in text for name in variables)


def test_endless_nesting_is_refused():
    with pytest.raises(Unusable, match="nests"):
        parse_script("$(cat <<E\n" * 2000 + "$V")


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
