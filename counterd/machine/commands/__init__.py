"""Everything that can be asked of the machine, once, for the control port and the panel alike."""

# Each command enters itself in COMMANDS, in the order in which help lists them.
from counterd.machine.commands import feeding, setting_up, deposits, recounts, entries, findings, preparing  # noqa: I001
from counterd.machine.commands import expecting, days, enquiries
from counterd.machine.commands.base import COMMANDS, Caller, Command, Reply, Role, parse

__all__ = [
    "COMMANDS", "Caller", "Command", "Reply", "Role",
    "days", "deposits", "enquiries", "entries", "expecting", "feeding", "findings", "parse",
    "preparing", "recounts", "setting_up",
]  # fmt: skip
