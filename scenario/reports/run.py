"""A run in any format. Each format's module is imported when it is asked for."""

from scenario.results.record import Run


def render(run: Run, form: str) -> str:
    match form:
        case "json":
            from scenario.reports.run_json import as_json as write
        case "junit":
            from scenario.reports.run_junit import as_junit as write
        case "html":
            from scenario.reports.run_html import as_html as write
        case _:
            from scenario.reports.run_text import as_text as write
    return write(run)
