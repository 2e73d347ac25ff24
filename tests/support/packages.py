"""Texts of package.xml: a plain one, and seeded ones that mix all of the Tester's rules.

    python -m tests.support.packages FOLDER

writes the seeded suite. `tests/te/tester_logs/` has what TE's real Tester logged of it with
`--tester-fake`, alone and with three values of `--tester-req`, less the other messages.
"""

import random
import sys
from pathlib import Path

PACKAGES = 120
REQUIREMENTS = "ABC"


def package_xml(session, requirements=""):
    return (
        '<?xml version="1.0"?>\n<package version="1.0"><description>Tests</description>'
        f'<author mailto="tests@example.com"/>{requirements}\n'
        f"<session>\n{session}\n</session></package>\n"
    )


class _Writer:
    """Writes one package. It refers only to what is declared, so that the Tester accepts it."""

    def __init__(self, seed):
        self.dice, self.tests = random.Random(seed), 0

    def maybe(self, text, chance=0.25):
        return text if self.dice.random() < chance else ""

    def some(self, write, most):
        return "".join(write() for _ in range(self.dice.randint(0, most)))

    def requirement(self, may_stick=True):
        sticky = self.maybe(' sticky="true"', 0.5 * may_stick)
        return self.maybe(f'<req id="{self.dice.choice(REQUIREMENTS)}"{sticky}/>', 0.2)

    def value(self, variables, number):
        dice = self.dice
        extra = f' name="n{number}"' + self.maybe(f' reqs="{dice.choice(REQUIREMENTS)}"', 0.15)
        kinds = [f"<value{extra}>{dice.randint(1, 4)}</value>"] * 4 + [
            f'<value{extra} type="{dice.choice(["boolean", "size"])}"/>',
            f'<value{extra} type="size" ref="small"/>',
            f'<value{extra} type="size">1500</value>',
            f'<value{extra} ref="{dice.choice(variables)}"/>',
            f'<value{extra}><field name="x">1</field><field>2</field><field>3</field></value>',
        ]
        return dice.choice(kinds + [f'<value{extra} ref="n0"/>'] * bool(number))

    def argument(self, variables, tag="arg", name=""):
        dice = self.dice
        name = name or dice.choice("abcd")
        opening = f'<{tag} name="{name}"' + self.maybe(f' list="{dice.choice(["", "l"])}"', 0.4)
        if "list" in opening:
            numbers = range(dice.randint(1, 3))
            values = "".join(f'<value name="n{n}">{dice.randint(1, 4)}</value>' for n in numbers)
            preferred = self.maybe(f' preferred="n{numbers[-1]}"')
            return f"{opening}{preferred}>{values}</{tag}>"
        values = "".join(self.value(variables, number) for number in range(dice.randint(1, 2)))
        return dice.choice(
            [
                *[f"{opening}>{values}</{tag}>"] * 3,
                f'{opening} type="{dice.choice(["boolean", "size"])}"/>',
                f'{opening} value="{dice.randint(1, 4)}"/>',
                f'{opening} ref="{dice.choice(variables)}"/>',
            ]
        )

    def run(self, depth):
        dice, variables = self.dice, ["env.a", "env.b"]
        arguments = self.some(lambda: self.argument(variables), 2)
        if depth < 2 and dice.random() < 0.35:
            passed = self.maybe('<arg name="o"/>', 0.5)
            arguments += self.argument(variables, name="o") if passed else ""
            session = self.session(depth + 1, passed)
            return f"<run><session>{passed}{session}</session>{arguments}</run>\n"
        self.tests += 1
        name, template = f"t{dice.randint(1, self.tests)}", self.maybe(' template="base"')
        by_value = self.maybe('<req ref="r"/>', 0.1)
        arguments += '<arg name="r"><value>A</value><value>Z</value></arg>' if by_value else ""
        script = f'<script name="{name}">{self.requirement(may_stick=False)}{by_value}</script>'
        return f"<run{template}>{script}{arguments}</run>\n"

    def session(self, depth, passed=""):
        own = self.some(lambda: self.argument(["env.a"], self.dice.choice(["arg", "var"])), 1)
        runs = "".join(self.run(depth) for _ in range(self.dice.randint(1, 2)))
        if passed:
            runs += '<run><script name="outer"/><arg name="p" ref="o"/></run>'
        return own + self.requirement() + runs


def write_suite(top):
    declarations = """
<enum name="size"><value name="small" reqs="B">64</value><value>1500</value></enum>
<var name="env.a" global="true"><value reqs="C">{{{'a':IUT}}}</value></var>
<var name="env.b"><value>{{{'b':IUT}}}</value></var>
<run-template name="base"><script/><arg name="a" type="boolean"/></run-template>
"""
    runs = "".join(f'<run><package name="p{seed}"/></run>\n' for seed in range(PACKAGES))
    texts = {top: package_xml(declarations + runs)}
    for seed in range(PACKAGES):
        writer = _Writer(seed)
        texts[top / f"p{seed}"] = package_xml(writer.session(0), writer.requirement())
    for folder, text in texts.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "package.xml").write_text(text)


if __name__ == "__main__":
    write_suite(Path(sys.argv[1]))
