"""Everything that can be asked of the machine, once, for the control port and the panel alike."""

# Each command enters itself in COMMANDS, in the order in which help lists them.
from counterd.machine.commands import counting, correcting, preparing  # noqa: I001
from counterd.machine.commands.base import COMMANDS, LESSON_PATTERN, Command, Reply, Role, parse

__all__ = ["COMMANDS", "LESSON_PATTERN", "Command", "Reply", "Role", "correcting", "counting", "parse", "preparing"]
