"""Step texts and paths as YAML, quoted only where they must be."""

import yaml

from scenario.spec.model import StepPath


def scalar(text: str, in_flow: bool, style: str = "") -> str:
    """`in_flow`: inside brackets or braces. A `style` that is a quote is kept."""
    node = yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style if style in "'\"" else "")
    holder = yaml.SequenceNode("tag:yaml.org,2002:seq", [node], flow_style=in_flow)
    written: str = yaml.serialize(holder, allow_unicode=True, width=2**30)
    return written[1:-2] if in_flow else written[2:-1]


def step_value(path: StepPath, in_flow: bool = False) -> str:
    if len(path) == 1:
        return scalar(path[0], in_flow)
    return f"[{', '.join(scalar(text, True) for text in path)}]"
