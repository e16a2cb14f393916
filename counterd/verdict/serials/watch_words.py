"""The words and numbers that stand around serials in a watch list. Cyrillic and Greek words are not known."""

import re
from enum import Enum, auto
from functools import lru_cache


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_FROM = r"from|first|start(?:ing|s)?|begin(?:ning|s)?|von|ab|desde|vanaf"
_TO = r"(?:up ?)?to|thru|through|until|bis|à|au|al|hasta|até|tot|t/m|till(?= (?:\d\d+[a-z]\b|[a-z]{0,2} ?\d{4}))"
_TO_MARK = r"-+>?|\.{2,}|~|→|=>|至|到"
_SERIAL = r"serial|seriennummer|serienr|s[eé]rie\b|^s/?n$|^(?:bank)?(?:note|bill) ?(?:number|no\.?|#)s?$|일련번호|冠字"
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}"
_CURRENCY = r"[$€£¥₩₹]|\b(?:USD|EUR|KRW|GBP|XTS)"
_OTHER_NUMBER = (
    r"case|ref|reference|file|report|crime|incident|claim|ticket|order|invoice|account|acct|iban|id|badge|bag|seal"
    r"|tel|telephone|telefon|phone|mobile|fax|call|hotline|contact|zip|postcode|branch|till|atm|series|plate|page"
    r"|customer|client|employee|officer|teller|user|transaction|txn|machine|device|terminal|card|exhibit|bulletin"
    r"|date|time|value|amount|total|sum|denomination|az|aktenzeichen|datum|betrag|wert"
)
_DAY = r"(?:[0-2]?\d|3[01])"

RANGE_SIGN = _pattern(rf"\s*(?:(?P<mark>{_TO_MARK})|(?:{_TO})(?![^\W\d])(?: and including| incl\.?)?[:.]?)\s*")
AND = _pattern(r"\s*(?:and|und|et|y|&)\s*")
BETWEEN = _pattern(r"\b(?:between|zwischen|entre)\b\D*$")
LIST_GAP = _pattern(r"[\s,;&+|]*(?:(?:and|also|or|und|et|y)\s+)*|[^-~,;\n]*[,;\n][^-~]*")
LIST_WORDS = _pattern(r"(?:\W|\b(?:and|also|or|und|et|y)\b)*")
RANGE_WORD = _pattern(rf"\b(?:{_TO})\b|\.\.")
HALF_A_RANGE = _pattern(
    rf"(?:\b(?:{_FROM}|up to)|^\W*(?:{_TO}|last|end|(?:low|high)(?:est)?(?= serial)))"
    r"(?: (?:at|with|serial|no|number))*\W*$|^\.\."
)
SPEAKS_OF_RANGES = _pattern(rf"\branges?\b|bereich|\b(?:{_FROM})\b.*\b(?:{_TO}|last|end|ending)\b")
RUN_WITHOUT_END = _pattern(
    r"(?<!non-)(?<!not )\b(?:consecutive|sequential|in sequence|fortlaufend|onwards?\b|upwards?\b|et seq|ff\b)"
    r"|(?:\band|\bplus|\bund|&|\+)(?: all)?(?: the| die)?(?: \d+)? (?:following|next|subsequent|folgende|above\b|up\b)"
    r"|\bnext \d+ (?:notes|bills)|\b(?:first|start) of (?:\d|(?:a |the )?(?:run|strap|bundle|range))"
    r"|^(?!1 )\d+ (?:notes|bills|pcs|pieces)$|\b(?:and|plus) \d+ more|^\+ ?\d{1,4}$"
    r"|\b(?:strap|bundle|run) of \d|^(?:first|start)(?: serial| note| bill)?$"
)
ENDS_A_RUN = _pattern(rf"^-|\b(?:{_TO}|run|range|ends?|ending|last)\b")
# In the column of serials, these stand for notes.
NOTES_IN_WORDS = re.compile(
    r"(?i:\b(?:same|ditto|idem|as above)\b)"
    r"|\b[A-Z]{1,2} (?:series|prefix|notes|bills)|(?:prefix|series|with) [A-Z]{1,2}\b"
)
OTHER_LETTERS_AFTER = re.compile(r"(?: ?[/&] ?|-| (?:or|and|to) )[A-Z](?![\w.]| ?\d)")
OTHER_LETTERS_BEFORE = re.compile(r"(?<![\w/])[A-Z]{1,2}(?: ?[/&] ?| (?:or|and) )$")
SO_MANY_NOTES = _pattern(r"(?<![$€£\d])(?!1\b)\d+ ?(?:more|notes|bills|pcs|pieces|stück)|\bx ?\d|\betc\b|\d ?x\b")
PART_OF_A_SERIAL = _pattern(r"\b(?:(?:start|begin|end|ending)\w* (?:with|in)|ending|prefix)\W+[a-z]{0,3} ?\d{2}")
DATE_OR_AMOUNT = _pattern(
    rf"(?<![\w*?])(?:(?:19|20)\d\d([-./])[01]?\d\1{_DAY}(?:T[\d:.]+Z?)?|{_DAY}([-./]){_DAY}\2(?:19|20)?\d\d"
    rf"|\d\d?:\d\d(?::\d\d)?|{_DAY}(?:st|nd|rd|th|\.)?[ -]{_MONTH}|\d\d?(?:st|nd|rd|th|am|pm))(?![\w*?])"
    rf"|(?:{_CURRENCY}) ?\d[\d.,]*(?![\w*?])"
    rf"|(?<![\w*?])\d[\d.,]{{0,9}} ?(?:€|USD|EUR|KRW|XTS|dollars?|euros?|won)(?!\w)"
)
LABEL_OF_ANOTHER_NUMBER = _pattern(
    rf"\b(?:{_OTHER_NUMBER})\b\W*(?:(?:no|nr|number)\b\W*)?(?:[^\W\d]*\d\w*[-/. ]{{1,2}})*$"
)
NOTE_VALUE = _pattern(r"(?:1|2|5|25)0{0,5}")
YEAR = _pattern(r"(?:19|20)\d\d")
SERIES_YEAR = _pattern(rf"{YEAR.pattern}[A-H]?")
AMOUNT_AS_A_TITLE = _pattern(rf"(?:(?:{_CURRENCY}) ?\d[\d.,]*|\d[\d.,]* ?(?:{_CURRENCY}))(?: bills| notes)?:?")
QUANTITY = _pattern(r"x? ?(\d{1,3}(?:[,. ]\d{3}){1,2}|\d{1,9})(?:[.,]00?)?")
SHORT_RANGE = _pattern(r"\d{2,}[A-Z]? ?- ?\d{2,}[A-Z]?")
NO_LAST_SERIAL = _pattern(r"\W*|n/?a|none|same|single")
COMPACT_DATE = _pattern(r"20[0-4]\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])")
SHORT_END = _pattern(r"(\d{1,14}) ?([A-Z*]?)")
FED_MARK = _pattern(r"[A-L]\d\d?")
ROUNDED = _pattern(r"\d(?:[.,]\d+)?E\+\d+|\d[.,]\d+E\d+")
NO_ENTRY = _pattern(r"(?:sub|grand )?totals?:?|sum|summe|n/a|unknown|sep=.?|[-=_:+ ]{3,}")


class Role(Enum):
    """Of a column, going by its heading."""

    SERIAL = auto()
    NUMBER = auto()  # of the note, or of the row
    FROM = auto()
    TO = auto()
    LETTERS = auto()  # a prefix or a suffix
    COUNT = auto()
    REMARK = auto()
    OTHER_NUMBER = auto()
    UNKNOWN = auto()


_FILLER = _pattern(
    r"\b(?:serials?|seriennummer|s/?n|numbers?|nummer|no|nr|notennummer|(?:bank)?notes?|bills?|range|strap|of|in)\b|[\W\d]"
)
_ROLES = {
    Role.LETTERS: _pattern(r"pr[eéä]fix|suffix|\bletters?\b|^series$|^block$"),
    Role.COUNT: _pattern(
        r"^(?:quantity|qty|count|pieces|pcs|anzahl|stück)\b|\b(?:pieces|pcs|qty|quantity|count)\W*$"
        r"|^(?:(?:number|no\.?|#)(?: of)?|total) (?:(?:bank)?notes|bills)\b"
    ),
    Role.SERIAL: _pattern(rf"^(?!.*\b(?:machine|device|counter|atm)\b).*(?:{_SERIAL})"),
    Role.NUMBER: _pattern(r"^(?:number|nummer|no|nr)s?\.?$"),
    Role.REMARK: _pattern(r"remark|comment|^notes?$|descri|detail|reason|bemerkung"),
    Role.OTHER_NUMBER: _pattern(rf"^(?!.*(?:note|bill)).*\b(?:{_OTHER_NUMBER})\b"),
}


@lru_cache(maxsize=1024)
def role_of(heading: str) -> Role:
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", heading)
    bare = _FILLER.sub("", words)
    if re.fullmatch(rf"{_FROM}|low|min|opening", bare, re.IGNORECASE):
        return Role.FROM
    if re.fullmatch(rf"{_TO}|last|end|ending|ende|high|max|closing", bare, re.IGNORECASE):
        return Role.TO
    return next((role for role, pattern in _ROLES.items() if pattern.search(words)), Role.UNKNOWN)
