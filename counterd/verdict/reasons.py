from enum import StrEnum


class Reason(StrEnum):
    """Why a note was not counted. `advice` is what an operator reads."""

    advice: str

    def __new__(cls, name: str, advice: str = "") -> "Reason":
        reason = str.__new__(cls, name)
        reason._value_, reason.advice = name, advice
        return reason

    DOUBLE = "double", "Two notes went through together. Separate them and feed them again."
    CHAINED = "chained", "Notes overlapped. Fan the stack and feed them again."
    TOO_CLOSE = "too_close", "Notes followed each other too closely. Feed them again."
    HALF = "half", "Only part of a note. Unfold it, or deal with it by hand."
    SKEWED = "skewed", "The note ran crooked or off the sensor's edge. Feed it again."
    DROPPED_LINES = "dropped_lines", "Part of the picture was lost. Feed the note again."
    UNSEEN = "unseen", "The sensor missed this piece. Feed it again."
    LAMP = "lamp", "A lamp or head of the sensor was dead. Feed the note again once it is mended."
    LATE = "late", "The verdict came too late. Feed the note again."
    ERROR = "error", "The note could not be judged. Feed it again."
    UNRECOGNISED = "unrecognised", "Not a note that this pack knows."
    AMBIGUOUS = "ambiguous", "Two of the loaded packs claim this note. Count it with only its own pack loaded."
    FACES_DIFFER = "faces_differ", "Its other face is not the one that belongs to it. Examine it."
    COMPOSED = "composed", "Part of the note belongs to another value. Examine it."
    INKED = "inked", "A large part is dyed, as by the ink of a cash box. Do not give it back."
    DEFACED = "defaced", "Part of the print is missing or wrong. Examine it."
    WRONG_SIZE = "wrong_size", "The size does not fit the design. Examine it."
    DAMAGED = "damaged", "Too much paper is missing to authenticate the note."
    SUSPECT = "suspect", "A security feature differs from that of genuine notes. Do not give it back."
    COUNTERFEIT = "counterfeit", "It matches known counterfeits. Do not give it back."
    WATCHED = "watched", "Its serial number is, or may be, on the watch list. Do not give it back."
    DUPLICATE = "duplicate", "A note with this serial number is already in the deposit. Examine both."
    TURN_OVER = "turn_over", "Its serial number was not seen. Turn it over and feed it again."
    UNFIT = "unfit", "Not found fit, and no stacker takes such notes. It keeps its value: count it in another mode."
    UNAUTHENTICATED = "unauthenticated", "The note could not be authenticated."
    OTHER_CURRENCY = "other_currency", "Another currency than the one chosen."
    OTHER_VALUE = "other_value", "Another value than the one being counted."
    OTHER_FACE = "other_face", "The other face was up. Turn it over and feed it again."
    OTHER_ORIENTATION = "other_orientation", "It lay another way. Turn it and feed it again."
    OTHER_SERIES = "other_series", "Another series than the one being counted."
    OVER_BATCH = "over_batch", "It would have gone past the batch stop. Feed it again."
    INHIBITED = "inhibited", "The host does not take this value."
    CAPTURED = "captured", "Photographed for teaching, and not counted."
    CARD = "card", "A header card. Keep it with the rejected notes that lie on it."
    UNREADABLE_CARD = "unreadable_card", "It seems to be a header card, but its barcode could not be read."
    UNCLAIMED = "unclaimed", "It is not known whose it is. Put it back in the hopper, as the banner says."
    VETOED = "vetoed", "A detector in the transport refused it. Examine it before you feed it again or give it back."
    COVERING = "covering", "It landed on a note that had to come off. Feed it again."
    JAM = "jam", "It did not reach a pocket. Take it out of the path and feed it again."
    MISROUTED = "misrouted", "It landed in the wrong pocket. Recount that pocket."


SUSPICIONS = (Reason.SUSPECT, Reason.COUNTERFEIT, Reason.COMPOSED, Reason.INKED)
# A person must look at these, and their evidence is kept until one has.
TO_REVIEW = (*SUSPICIONS, Reason.WATCHED, Reason.DUPLICATE)
