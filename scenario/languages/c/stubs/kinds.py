"""What kind of value a parameter holds, going by its listed values or by its words."""

import re

from scenario.spec.model import Parameter

SHAPES = {
    "BOOL": re.compile(r"TRUE|FALSE|true|false|True|False"),
    "UINT": re.compile(r"\d+|0[xX][0-9a-fA-F]+"),
    "INT": re.compile(r"[-+]?(?:\d+|0[xX][0-9a-fA-F]+)"),
    "DOUBLE": re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"),
}
_SIGNED = r"(?<![\w-])-\d|\bnegative\b"
_QUANTITY = (
    "number|count|cnt|size|sz|len|length|mtu|bytes|timeout|time|ms|delay|duration|interval|index"
    "|idx|id|offset|max|min|port|queue|speed|rate|threshold|priority|prio|ttl|value"
)
# The first that matches decides. Each is tried on "words of the name: description".
_SIGNS = [
    ("INT_LIST", r"^[^:]*\b(?:ids|indices|sizes|lengths):"),
    ("STRING_LIST", r"^[^:]*: (?:\S+ )?list of\b"),
    ("NUMBER", r"^(?:n|nb|num) |: how (?:many|much|long)"),
    ("NUMBER", r": (?:the )?(?:\w+ )?(?:number|size|length|amount) of\b"),
    ("BOOL", r"^(?:is|has|do|use|check|enable|disable|with|without|no|force|need|allow|keep) "),
    ("BOOL", r"\b(?:enabled?|disabled?|on|off|supported):"),
    ("BOOL", r"^[^:]*: (?:if|should|do|is|enable|test with)\b"),
    ("BOOL", r"\b(?:whether|true|false|toggle|on/off|or (?:do )?not)\b|\?$"),
    ("NUMBER", r"\bin (?:(?:milli|micro)?seconds|bytes|percents?)\b"),
    ("NUMBER", _SIGNED),
    ("BOOL", r"^[^:]*: (?:use|run|add|send|close)\b(?!.* or )"),
    ("FILENAME", r": (?:\w+ )?file (?:for|with|to)\b|\bfile name\b"),
    ("STRING", r"^[^:]*(?::(?: \S+){0,2} (?:name|path|string)\b|\b(?:name|path):)"),
    ("NUMBER", rf"^[^:]*?(?::(?: \S+){{0,2}} )?\b(?:{_QUANTITY})s?\b"),
]


def may_be_fractional(parameter: Parameter) -> bool:
    units = re.search(r"(?i)\b(?:seconds|percent(?:s|age)?|ppm|ratio)\b", parameter.description)
    return units is not None and not parameter.values


def kind_of(parameter: Parameter) -> str:
    """Guess the middle of a getter's name, such as BOOL or INT_LIST, or give nothing."""
    words = f"{parameter.name.replace('_', ' ')}: {parameter.description}".lower()
    texts = [value.text for value in parameter.values]
    if texts:
        fits = (kind for kind, shape in SHAPES.items() if all(map(shape.fullmatch, texts)))
        kind = next(fits, "STRING")
    else:
        kind = next((kind for kind, sign in _SIGNS if re.search(sign, words)), "")
    if kind in ("UINT", "INT") and any(abs(_number(text)) >= 2**31 for text in texts):
        return f"{kind}64"
    if kind in ("NUMBER", "UINT"):
        return "INT" if re.search(_SIGNED, words) else "UINT"
    return kind


def _number(text: str) -> int:
    return int(text[:40], 16 if "x" in text.lower() else 10)
