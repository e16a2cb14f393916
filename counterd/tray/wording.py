"""A reading in words, made to be heard."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from counterd.money import amount_text
from counterd.tray.pieces import KINDS, Piece
from counterd.tray.reading import Reading

# One, several, a hundredth, and a hundredth when it stands alone.
NAMES = {
    "EUR": ("euro", "euros", "cent", "euro cent"),
    "USD": ("US dollar", "US dollars", "cent", "US cent"),
    "JOD": ("Jordanian dinar", "Jordanian dinars", "piastre", "piastre"),
    "KRW": ("won", "won", "jeon", "jeon"),
}
SMALL_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
ADVICE = "Spread the money out in good light, and take another photo."


def amount_words(amount: Decimal, currency: str) -> str:
    whole, hundredths = divmod(amount * 100, 100)
    if currency not in NAMES or hundredths % 1:
        return f"{amount_text(amount)} {currency}"
    one, several, part, lone_part = NAMES[currency]
    words = [f"{whole:,.0f} {one if whole == 1 else several}"] if whole else []
    words += [f"{hundredths:.0f} {part if whole else lone_part}{'s' * (hundredths != 1)}"] if hundredths else []
    return " and ".join(words)


def _number(count: int) -> str:
    return SMALL_NUMBERS[count] if count < len(SMALL_NUMBERS) else str(count)


def _how_many(pieces: Sequence[Piece], more: str = "") -> str:
    counts = Counter(piece.kind for piece in pieces)
    return " and ".join(
        f"{_number(counts[kind])} {more}{kind}{'s' * (counts[kind] > 1)}" for kind in KINDS if counts[kind]
    )


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def sentence(reading: Reading) -> str:
    """Doubt comes first, before the listener has heard a figure."""
    pieces, unread = [item.piece for item in reading.items], [each.piece for each in reading.unread]
    if not pieces and not unread:
        return "I see no money." if reading.certain else f"I am not sure, but I see no money. {ADVICE}"
    if not pieces:
        return f"I am not sure. I see what may be {_how_many(unread)}, but cannot tell the value. {ADVICE}"
    totals = ", plus ".join(amount_words(amount, currency) for currency, amount in reading.totals.items())
    found = f"{_how_many(pieces)}: {totals}."
    parts = [_capital(found) if reading.certain else f"I am not sure. It may be {found}"]
    if len(pieces) > 1:
        counts = sorted(Counter(pieces).items(), key=lambda each: (each[0].currency, -each[0].value))
        listed = (
            f"{_how_many([piece] * count)} of {amount_words(piece.value, piece.currency)}" for piece, count in counts
        )
        parts.append(_capital(", ".join(listed)) + ".")
    parts += [f"I could not make out {_how_many(unread, 'more ')}."] if unread else []
    return " ".join(parts + [ADVICE] * (not reading.certain))
