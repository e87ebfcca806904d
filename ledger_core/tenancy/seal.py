"""The form of tokens and codes. Each ends in a tag, so that a made-up one costs no query."""

import hmac
from hashlib import sha256

TOKEN_PREFIX, CODE_PREFIX = "flt_", "flc_"
_TAG_LENGTH = 12


class Seal:
    """The database's key for tags. Knowing it grants nothing."""

    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def tagged(self, text: str) -> str:
        return text + hmac.digest(self._key, text.encode(), "sha256").hex()[:_TAG_LENGTH]

    def is_genuine(self, text: str) -> bool:
        return text.isascii() and hmac.compare_digest(text, self.tagged(text[:-_TAG_LENGTH]))

    def key_for(self, purpose: str) -> bytes:
        return hmac.digest(self._key + b" keys", purpose.encode(), "sha256")

    def token_from(self, secret: str, salt: str) -> str:
        """A token that only somebody who knows both inputs can work out."""
        digest = hmac.digest(secret.encode(), salt.encode(), "sha256")
        return self.tagged(TOKEN_PREFIX + digest[:24].hex())


def hash_of(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
