"""The feed's states, as one table. The diagram in the manual is drawn from it."""

from enum import StrEnum


class FeedState(StrEnum):
    IDLE = "idle"
    STARTING = "starting"  # the motor waits for its record, so that a restart always knows whether notes were moving
    FEEDING = "feeding"
    STOPPING = "stopping"  # the picker is off, and the belt runs until the path is empty
    LANDING = "landing"  # the belt is still, and the sensor's last lines are on their way
    # Only a single pocket has these three. The belt is still, with notes in the path.
    BRAKED = "braked"  # it is not yet known whether the operator is needed
    PAUSED = "paused"
    RESUMING = "resuming"  # the motor waits for its record again


class Trigger(StrEnum):
    WANTED = "wanted"
    UNWANTED = "no longer wanted"
    RECORDED = "start on disk"
    BELT_STOPPED = "belt stopped"
    CAUGHT_UP = "last lines read"
    BROKE_OFF = "jam, cover or board lost"
    BELT_PAUSED = "belt paused"
    NEEDS_HANDS = "notes to take out"
    WAY_CLEAR = "taken out"
    GO_ON = "go on"
    RUN_OUT = "go on, no longer wanted"
    SHUT_DOWN = "shutdown"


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
        Trigger.BELT_PAUSED: FeedState.BRAKED,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
    FeedState.STOPPING: {
        Trigger.BELT_STOPPED: FeedState.LANDING,
        Trigger.BELT_PAUSED: FeedState.BRAKED,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
    FeedState.LANDING: {
        Trigger.CAUGHT_UP: FeedState.IDLE,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
    FeedState.BRAKED: {
        Trigger.NEEDS_HANDS: FeedState.PAUSED,
        Trigger.GO_ON: FeedState.FEEDING,
        Trigger.RUN_OUT: FeedState.STOPPING,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
    FeedState.PAUSED: {
        Trigger.WAY_CLEAR: FeedState.RESUMING,
        Trigger.SHUT_DOWN: FeedState.IDLE,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
    FeedState.RESUMING: {
        Trigger.GO_ON: FeedState.FEEDING,
        Trigger.RUN_OUT: FeedState.STOPPING,
        Trigger.BROKE_OFF: FeedState.IDLE,
    },
}
BELT_RUNNING = (FeedState.FEEDING, FeedState.STOPPING)
NOTES_ARRIVING = (*BELT_RUNNING, FeedState.LANDING, FeedState.BRAKED)
NOTES_IN_PATH = (*NOTES_ARRIVING, FeedState.PAUSED, FeedState.RESUMING)
AT_REST = (FeedState.IDLE, FeedState.PAUSED)


def diagram() -> str:
    """In Mermaid's notation."""
    lines = ["stateDiagram-v2"]
    for state, ways in TRANSITIONS.items():
        lines += [f"    {state} --> {after}: {trigger}" for trigger, after in ways.items()]
    return "\n".join(lines)
