"""The commands. Each module here is named as its command, and has it as `COMMAND`."""

import os
import re

from scenario.core.tables import PluginTable
from scenario.steps.command import Command

_NAMES = sorted(
    file[:-3] for file in os.listdir(__path__[0]) if re.fullmatch(r"[a-z]\w*\.py", file)
)

COMMANDS: PluginTable[Command] = PluginTable(
    "command", "scenario.commands", Command, {name: f"{__name__}.{name}:COMMAND" for name in _NAMES}
)
