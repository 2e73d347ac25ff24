"""Run a script on the bench."""

from scenario.bench.requests import Shell
from scenario.steps.command import Call, Command, Context, Display, Given
from scenario.steps.keys import TIMEOUT, Key
from scenario.steps.placeholders import Unusable
from scenario.steps.shell import FilledScript, script_text


def _prepare(given: Given, context: Context) -> Call:
    script, variables = given["script"], dict[str, str]()
    if not script.strip():
        raise Unusable("the script is empty", "script")
    if isinstance(script, FilledScript):
        script, variables = script.runnable()
    private = context.holds_secret(script)  # Python may have written one into the script's own text
    return Call((Shell(**{**given, "script": script}, variables=variables, private=private),))


COMMAND = Command(
    {
        "script": Key("The shell script.", script_text, required=True, is_script=lambda text: True),
        "timeout_ms": TIMEOUT,
    },
    _prepare,
    ("stdout", "stderr", "exit_code", "text", "json", "hex", "length"),
    Display(output_label="stdout", json_keys=("stdout", "stderr", "exit_code", "stderr_truncated")),
)
