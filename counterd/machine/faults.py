"""What stops the machine, and what to do about it."""

UNTAUGHT = "no_pack"  # the one fault that lets notes be captured
ADVICE = {
    "jam": "Open the path and take out every note in it. None of them was counted.",
    "cover_opened": "The cover was opened. Take out every note in the path, and close it. None of them was counted.",
    "lost_note": "A note did not reach its pocket. Take out any note left in the path.",
    "misrouted": "A note landed in a pocket that it was not sent to. Check that gate.",
    "mixed_in": "A rejected note could not be kept out of a stacker, and lies among the counted ones.",
    "late_veto": "A detector in the transport refused a note too late to keep it out of the total.",
    "stray_note": "A note went into a stacker while the belt was still.",
    "interrupted": "Counting broke off while notes were moving. Take out any note left in the path.",
    "suspect": "A suspect note was rejected. Take it out and keep it apart.",
    "stopped": "The operator stopped a feed that the host owns. Clear this to go on.",
    "sensor_blocked": "The sensor is covered, or its transmission lamp is dead. Clear the path and clean it.",
    "sensor_silent": "The belt moved, but no usable lines came from a sensor. Check its cables, the encoder's too.",
    "sensor_blind": "The sensor sees nothing: three pieces in a row reached a pocket unseen. Check its lamps.",
    "lamp": "A lamp or head of the sensor is dead. Check the sensor's supply and cable.",
    "internal": "A note could not be judged. Report the message in the system log.",
    # The rest describe a condition, and clear by themselves when it has passed.
    "sensor_lost": "The sensor does not answer. Check its cable and supply.",
    "board_lost": "The transport board does not answer. Check its cable and supply.",
    "host_lost": "The host does not answer. Check its cable.",
    "control_lost": "The control port is gone. Check its cable.",
    "wrong_sensor": "This sensor does not fit the configuration or the pack.",
    UNTAUGHT: "This machine has no pack yet. A supervisor teaches it one on the panel's Teach page.",
    "uncalibrated": "The sensor has no calibration. Calibrate it.",
    "disk_full": "Records cannot be written, or soon could not be. Make room on the disk, or replace it.",
    "log_damaged": "The log was changed, deleted or damaged. Stop counterd, and run counterd audit verify.",
    "disk_slow": "Records are waiting for the disk. Wait, and have the disk checked.",
}
OF_THE_DISK = {"disk_full", "disk_slow", "log_damaged"}
NOTES_LEFT_IN_PATH = ("jam", "cover_opened", "lost_note", "interrupted")


def advice(fault: str, recount: list[str]) -> str:
    if not recount:
        return ADVICE[fault]
    return f"{ADVICE[fault]} Leave the notes in {' and '.join(recount)} for now: a recount is due."
