"""Case files and procedures, briefly. JSON is YAML, and spares the tests its quoting."""

import json
import textwrap


def case(*steps, id="tc", variants=None, **fields):
    variants = variants or [{"id": "v", "steps": steps}]
    return json.dumps({"id": id, "title": "A case", **fields, "variants": variants}, indent=1)


def expect(extractor, matcher, expected, **more):
    return {"extractor": f"reply.{extractor}", "matcher": matcher, "expected": expected, **more}


def shell(script, *assertions, **fields):
    return {"command": "shell", "script": script, "assertions": assertions, **fields}


def ask(line, *assertions, **fields):
    """A line of text over the serial port, and a line back."""
    step = {"command": "serial_write", "script": line and f"{line}\n", "encoding": "text"}
    return {**step, "until": "\n", "assertions": assertions, **fields}


def markdown(*steps, notes=""):
    items = "".join(f"{step}\n" if step[0] == " " else f"1. {step}\n" for step in steps)
    return f"# pkg: Things\n\n## one: One\n\nIt works.\n\n{notes}\n\nSteps:\n\n{items}"


def procedure(body, top="", steps=("Do it.",), notes=""):
    """The files of the test pkg/one. With the usual steps, the body is put inside that step."""
    body = textwrap.dedent(body).strip("\n")
    if steps == ("Do it.",):
        body = f'with t.step("Do it."):\n{textwrap.indent(body, "    ")}'
    code = f"from scenario import variant\n{top}\n@variant()\ndef one(t):\n"
    code += textwrap.indent(body, "    ") + "\n"
    return {"pkg/package.md": markdown(*steps, notes=notes), "pkg/one.py": code}
