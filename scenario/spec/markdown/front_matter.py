"""Reading `language`, the one key of front matter that is ours."""

from scenario.core.findings import Finding
from scenario.spec.markdown.blocks import Document
from scenario.spec.model import LANGUAGES


def language_in(document: Document, findings: list[Finding]) -> str:
    """The language that the front matter names, or an empty text."""
    matter = document.blocks[0] if document.blocks else None
    if not matter or matter.kind != "front_matter" or "language" not in matter.text.lower():
        return ""
    import yaml

    try:
        node = yaml.compose(matter.text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        findings.append(Finding("front-matter", "the front matter is not YAML", document.path))
        return ""
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(key.value, str) and key.value.lower() == "language":
            if isinstance(value.value, str) and value.value.lower() in LANGUAGES:
                return value.value.lower()
            message = f"language must be one of {', '.join(LANGUAGES)}"
            findings.append(
                Finding("front-matter", message, document.path, key.start_mark.line + 2)
            )
    return ""
