"""The last guards for text that is shown: no secrets, and nothing that a terminal obeys."""

import re

_SECRETS = re.compile(
    r"""(?<=fl[tc]_)\w{16,}
      | (?<=://)(?P<user>[^\s:/@]{0,256}:)[^\s/]{1,1024}(?=@)
      | (?<=password=)(?:'(?:\\.|[^'\\])*'|[^\s&]+)""",
    re.VERBOSE | re.IGNORECASE,
)


def redacted(text: str) -> str:
    """Without tokens and codes, and without the passwords of URLs and connection strings."""
    return _SECRETS.sub(r"\g<user>***", text)


def safe(text: str) -> str:
    r"""Spells out what a terminal would obey or hide: an escape as \x1b, a bidi mark as \u202e."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
