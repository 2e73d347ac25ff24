import os
import random
import re
import subprocess
from contextlib import suppress

import pytest
import yaml

from scenario.bench.shell.watching import WatchedScript
from scenario.steps.placeholders import Unusable
from scenario.steps.shell import parse_script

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
    "backticks": "printf %s \"`printf '<%s>' $V`\"",
    "escaped quotes in backticks": r'''printf %s "`printf '<%s>' \"$V\"`"''',
    "nested backticks": r'''x=`y=\`printf '<%s>' $V\`; printf %s "$y"`; printf %s "$x"''',
    "nested backticks in quotes": r'''printf %s "`printf %s \"\`printf '<%s>' $V\`\"`"''',
    "single quotes in backticks": "printf %s \"`printf %s '<$V>'`\"",
    "backticks in a here-document": "cat <<E\n`printf '<%s>' $V`\nE",
    "here-document in backticks": "x=`cat <<'E'\n<$V>\nE\n`; printf %s \"$x\"",
    "after a comment in backticks": ": `: # it's`; printf '<%s>' $V",
    "after an escaped space": r": a\ #b; printf '<%s>' $V",
    "after an escaped semicolon": r": \;#b; printf '<%s>' $V",
    "after a hash that ends a substitution": ": $(:)#b; printf '<%s>' $V",
    "after a joined line": ": a\\\n#b; printf '<%s>' $V",
    "after a comment on a joined line": ": \\\n# it's\nprintf '<%s>' $V",
    "after the word case": 'printf %s "$(: case a in b)<$V>"',
    "after the word esac": "printf %s \"$(case a in a) : esac;; b) ;; esac; printf '<%s>' $V)\"",
    "case on two lines": "printf %s \"$(case a\nin a) printf '<%s>' $V;; esac)\"",
    "after a variable": 'i=; printf %s "<$i$V>"',
    "before a redirection": "printf '<%s>' $V</dev/null",
    "a pattern": "case $V in $V) printf '<%s>' $V;; esac",
    "a prefix to remove": 'x=$V$V; printf %s "<${x#$V}>"',
    "a quoted prefix to remove": "x=$V$V; printf %s \"<${x#'$V'}>\"",
    "a default in a here-document": "cat <<E\n<${unset:-$V}>\nE",
    "after an escaped delimiter": ": <<\\E\nit's\nE\nprintf '<%s>' $V",
    "after a joined line of a here-document": ": <<E\na\\\nE\nit's\nE\nprintf '<%s>' $V",
    "a loop": "for x in $V; do printf '<%s>' \"$x\"; done",
    "a function": "f() { printf '<%s>' $V; }; f",
}
BITS = [*" '\"\\$`;*?#&|<>(){}~!\n\té%", "$(touch pwned)", "`touch pwned`", "$V", "-n", "a", "  "]


def output(script, variables, cwd):
    environment = {**os.environ, **variables}
    done = subprocess.run(["sh", "-ec", script], env=environment, cwd=cwd, capture_output=True)
    return (done.stdout + done.stderr).decode().removesuffix("\n")


@pytest.mark.parametrize("position", POSITIONS)
def test_a_value_is_data_wherever_it_stands(position, each_shell, tmp_path):
    chance, script = random.Random(position), parse_script(POSITIONS[position])
    randoms = ("".join(chance.choices(BITS, k=5)) for _ in range(2))
    for value in ["", "*", "2", "".join(BITS), *randoms]:
        assert output(*script.runnable({"V": value}), tmp_path) == f"<{value}>"
        assert output(script.readable({"V": value}), {}, tmp_path) == f"<{value}>"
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
        ("echo $((${N}00)) $((0x$N)) $((${unset:-$N}))", "4100 65 41"),
        ('echo $$$N "$$$N"', "$41 $41"),
    ],
)
def test_the_shell_s_own_syntax_is_left_alone(script, printed, each_shell, tmp_path):
    runnable = parse_script(script).runnable({"V": "4  2", "N": "41"})
    assert output(*runnable, tmp_path) == printed


def test_a_value_cannot_end_a_here_document(tmp_path):
    runnable = parse_script("cat <<'E'\n$V\nE").runnable({"V": "E\nEND_E\ntouch pwned"})
    assert output(*runnable, tmp_path) == "E\nEND_E\ntouch pwned"


@pytest.mark.parametrize(
    ("value", "printed"),
    [("010", "-9"), ("08", "-7"), ("-010", "11"), ("+0x10", "-15"), ("0", "1")],
)
def test_a_number_in_a_sum_is_decimal_or_hex(value, printed, each_shell, tmp_path):
    script = parse_script("x=1; echo $((x-$N)) $N")
    assert output(*script.runnable({"N": value}), tmp_path) == f"{printed} {value}"
    assert output(script.readable({"N": value}), {}, tmp_path) == f"{printed} {value}"


@pytest.mark.parametrize("value", ["a[$(touch pwned)]", "1+1", "", "\u0663", str(2**63)])
@pytest.mark.parametrize(
    "script",
    [
        "echo $(($V))",
        'echo $(("$V"))',
        "echo $((${x:-$V}))",
        "echo $[$V]",
        "echo ${x:$V} ${x[$V]}",
        "(($V > 1))",
        "[[ $V -eq 1 ]]",
        "let x=$V",
    ],
)
def test_only_a_number_may_stand_in_a_sum(script, value):
    with pytest.raises(Unusable, match="whole number"):
        parse_script(script).runnable({"V": value})


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo $'$V'", "shells disagree"),
        ('cat <<E\n`echo \\"$V\\"`\nE', "shells disagree"),
        ("cat <<$V\nx", "delimiter"),
        ("echo ${$V}", "cannot name a variable"),
        ("echo '$V", "lacks a closing '"),
        ("if $V; then :", "unexpected end where fi should be"),
    ],
)
def test_a_script_with_no_one_meaning_is_refused(script, reason):
    with pytest.raises(Unusable, match=reason):
        parse_script(script)


@pytest.mark.parametrize("seed", range(5))
def test_no_script_ever_holds_a_value(seed):
    chance = random.Random(seed)
    bits = [*BITS, "$V", "${V}", "<<E", "<<'E'", "\nE\n", "$((", "$(", "${", "case a in ", " esac"]
    for _ in range(2000):
        with suppress(Unusable):
            script = parse_script("".join(chance.choices(bits, k=chance.randint(1, 14))))
            text, variables = script.runnable(dict.fromkeys(script.names, "31337"))
            assert "31337" not in text
            assert all(f"${{{name}}}" in text for name in variables)


def test_endless_nesting_is_refused():
    with pytest.raises(Unusable, match="nests"):
        parse_script("$(cat <<E\n" * 2000 + "$V")


def backticks(script, quoted):
    return "`" + re.sub(r'[\\`"]' if quoted else r"[\\`]", r"\\\g<0>", script) + "`"


# Each runs a script and prints what that printed.
WRAPPERS = [
    lambda script: f'printf %s "$( {script}\n)"',
    lambda script: f'printf %s "{backticks(script, True)}"',
    lambda script: f'x={backticks(script, False)}; printf %s "$x"',
    lambda script: f'printf %s "${{unset:-$( {script}\n)}}"',
    lambda script: f"case a in a) {script}\n;; esac",
    lambda script: f"{{ {script}\n}} | cat",
    lambda script: f": a\\ #b '`' \\\" # `\n{script}",
]


def test_a_value_is_data_however_deep_it_stands(each_shell, tmp_path):
    chance, value, refusals = random.Random(1), "".join(BITS), []
    for _ in range(40):
        text = chance.choice([one for one in POSITIONS.values() if "<<" not in one])
        for wrap in chance.choices(WRAPPERS, k=3):
            text = wrap(text)
        try:
            runnable, variables = parse_script(text).runnable({"V": value})
        except Unusable as refusal:
            refusals.append(str(refusal))
            continue
        watched = WatchedScript(runnable).text
        assert output(watched, variables, tmp_path) == f"<{value}>", text
    assert all("shells disagree" in refusal for refusal in refusals)
    assert len(refusals) < 20


def test_a_value_is_data_in_a_port_too(tree, cli):
    port = "pty:while read line; do cat <<E; done\n$V\nE"
    expected = [{"extractor": "reply.text", "matcher": "equals", "expected": "E\n$(id)."}]
    write = {"command": "serial_write", "script": "0a", "until": "2e", "assertions": expected}
    steps = [{"command": "open_serial", "script": port}, write]
    case = {
        "id": "t",
        "title": "T",
        "parameters": {"V": "E\n$(id)."},
        "variants": [{"steps": steps}],
    }
    tree({"scenario.toml": "", "t.yaml": yaml.dump(case)})
    assert cli("run").exit_code == 0
