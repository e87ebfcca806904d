"""A session is a cookie that holds its token, encrypted, so no replica has anything to remember.

Every page checks the token again, so a session ends with it. Browsers send a host's cookies to all
of its ports, which is why the token is not there in the clear.
"""

import base64
import secrets
from typing import NamedTuple

from cryptography.fernet import Fernet, InvalidToken

COOKIE = "fleetledger_session"
LIFE_SECONDS = 12 * 3600


class Session(NamedTuple):
    token: str
    # Every form repeats it, and another site cannot read it.
    csrf: str


class Sessions:
    def __init__(self, key: bytes) -> None:
        self._cipher = Fernet(base64.urlsafe_b64encode(key))

    def new_cookie(self, token: str) -> str:
        return self._cipher.encrypt(f"{secrets.token_hex(16)} {token}".encode()).decode()

    def read(self, cookie: str) -> Session | None:
        try:
            plain = self._cipher.decrypt(cookie.encode(), LIFE_SECONDS).decode()
        except InvalidToken:
            return None
        csrf, _, token = plain.partition(" ")
        return Session(token, csrf)
