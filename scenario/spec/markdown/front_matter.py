"""Reading `language`, the one key of front matter that is ours."""

from scenario.core.findings import Finding
from scenario.spec.markdown.tree import Document


def language_in(document: Document, findings: list[Finding]) -> tuple[str, int]:
    """The name that the front matter gives as its language, and its line; else "" and 0."""
    matter = document.blocks[0] if document.blocks else None
    if not matter or matter.kind != "front_matter" or "language" not in matter.text.lower():
        return "", 0
    import yaml

    try:
        node = yaml.compose(matter.text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        findings.append(Finding("front-matter", "the front matter is not YAML", document.path))
        return "", 0
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(key.value, str) and key.value.lower() == "language":
            return str(value.value).lower(), key.start_mark.line + 2
    return "", 0
