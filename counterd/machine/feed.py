"""The feed's states, as one table. The diagram in the manual is drawn from it."""

from enum import StrEnum


class FeedState(StrEnum):
    IDLE = "idle"
    STARTING = "starting"  # the motor waits for its record, so that a restart always knows whether notes were moving
    FEEDING = "feeding"
    STOPPING = "stopping"  # the picker is off, and the belt runs until the path is empty
    LANDING = "landing"  # the belt is still, and the sensor's last lines are on their way


class Trigger(StrEnum):
    WANTED = "wanted"
    UNWANTED = "no longer wanted"
    RECORDED = "start on disk"
    BELT_STOPPED = "belt stopped"
    CAUGHT_UP = "last lines read"
    BROKE_OFF = "jam, cover or board lost"


# A trigger that a state does not list changes nothing.
TRANSITIONS: dict[FeedState, dict[Trigger, FeedState]] = {
    FeedState.IDLE: {Trigger.WANTED: FeedState.STARTING},
    FeedState.STARTING: {
        Trigger.RECORDED: FeedState.FEEDING,
        Trigger.UNWANTED: FeedState.IDLE,
    },
    FeedState.FEEDING: {
        Trigger.UNWANTED: FeedState.STOPPING,
        Trigger.BELT_STOPPED: FeedState.LANDING,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
    FeedState.STOPPING: {
        Trigger.BELT_STOPPED: FeedState.LANDING,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
    FeedState.LANDING: {
        Trigger.CAUGHT_UP: FeedState.IDLE,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
}
BELT_RUNNING = (FeedState.FEEDING, FeedState.STOPPING)
NOTES_IN_PATH = (*BELT_RUNNING, FeedState.LANDING)


def diagram() -> str:
    """In Mermaid's notation."""
    lines = ["stateDiagram-v2"]
    for state, ways in TRANSITIONS.items():
        lines += [f"    {state} --> {after}: {trigger}" for trigger, after in ways.items()]
    return "\n".join(lines)
