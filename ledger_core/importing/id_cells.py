"""What exports and spreadsheets do to ids, and how to tell."""

import re
from unicodedata import normalize

from ledger_core.importing.amounts import quoted

# Two ways to keep a spreadsheet from taking text for a number or a formula. An apostrophe before
# anything else, as in 'tis, is part of the id.
_WRAPPED = re.compile(r"""="(.*)"|'((?=.*\d)[\da-fA-F.,-]+)'?|'([=+@-].*)""", re.ASCII)
_UUID = re.compile(
    r"\{?([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})\}?",
    re.ASCII | re.IGNORECASE,
)
# 7.65612E+16, 7.6E16, 1e+16, 1234.0 and 1,234,567. But 3e45 is as likely to be hex.
_FORMATTED_NUMBER = re.compile(
    r"\d[.,]\d+e\+?\d+|\de\+\d+|\d+[.,]0{1,2}|[1-9]\d{0,2}(,\d{3})+", re.ASCII | re.IGNORECASE
)
# A spreadsheet keeps this many digits of a number, and writes zeros for the rest.
_KEPT_DIGITS = 15
# What databases, languages and spreadsheets write for no value. A spreadsheet's errors are in
# its user's language, so they are known by their form: #N/A, #N/D, #REF!, #WERT!, #NAME?, Err:502.
_NO_VALUE = re.compile(
    r"[(<\[]?(null|nil|none|nan|nat|n/?a|undefined|blank|empty|unknown|object object)[)>\]]?"
    r"|\\n|#\w[/.]\w\.?|#nv|#[^\s#]+[!?]|err:\d+|[-#?.\u2013\u2014]+|''|\"\"",
    re.IGNORECASE,
)
# Zero-width spaces, a byte-order mark, and the sign for a character that was lost.
_UNSEEN = re.compile("[\u200b\u2060\ufeff\ufffd]")


def unwrapped(cell: str) -> str:
    """`="007"` and `'007` are 007."""
    match = _WRAPPED.fullmatch(cell) if cell.startswith(("=", "'")) else None
    return match[match.lastindex or 0] if match else cell


def plain_uuid(text: str) -> str | None:
    """In lower case and with dashes, however it was written. None for any other text."""
    match = _UUID.fullmatch(text) if len(text) >= 32 else None
    return "-".join(match.groups()).lower() if match else None


def identity_of(text: str) -> str:
    """The same for ids that people would take for one: UUIDs, and accents stored in either way."""
    return plain_uuid(text) or normalize("NFC", text)


def other_spellings(text: str) -> set[str]:
    """The other usual ways to write the id."""
    if (plain := plain_uuid(text)) is None:
        return {normalize("NFC", text), normalize("NFD", text)} - {text}
    return {plain, plain.upper(), plain.replace("-", ""), text.lower(), text.upper()} - {text}


def fault_in_owner(owner_id: str) -> str | None:
    if _NO_VALUE.fullmatch(owner_id):
        return f"owner_id {quoted(owner_id)} stands for a missing value; fill it in"
    if _UNSEEN.search(owner_id):
        return f"owner_id {quoted(owner_id)} has an invisible or a lost character; correct it"
    return None


class LongIds:
    """One column of ids. It must see every cell before it is asked about any.

    One real id in a hundred ends in 00. But a spreadsheet rounds them all, so one long id that
    does not end in zeros clears the column.
    """

    def __init__(self, column: str) -> None:
        self._column = column
        self._has_exact = False

    def see(self, cell: str) -> None:
        self._has_exact = self._has_exact or bool(_last_digits(cell).strip("0"))

    def damage(self, cell: str) -> str | None:
        if _FORMATTED_NUMBER.fullmatch(cell) or (not self._has_exact and _last_digits(cell)):
            return (
                f"{self._column} {quoted(cell)} looks like an id that a spreadsheet has rounded "
                "or formatted as a number; export the column as text"
            )
        return None


def _last_digits(cell: str) -> str:
    """Those that a spreadsheet would lose."""
    return cell[_KEPT_DIGITS:] if cell.isdigit() else ""
