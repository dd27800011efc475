"""A login, kept in one signed cookie that is small enough for any proxy."""

import secrets
from collections.abc import Mapping
from threading import Lock
from typing import Any

from cachetools import TTLCache
from itsdangerous import BadData, URLSafeTimedSerializer

from dashboard.access.people import Claims, groups_in
from dashboard.access.settings import Login

COOKIE = "queuelens_login"
LASTS_SECONDS = 12 * 3600
"""The groups in it are not read again, so this is how long someone who has left a group still counts as in it."""

_LONGEST_COOKIE = 3000
"""ingress-nginx has 4 KB for all of a response's headers."""
_MOST_KEPT, _MOST_ENDED = 10_000, 1_000_000


class Sessions:
    """Safe from any thread. What it remembers beside the cookie belongs to one process."""

    def __init__(self, login: Login, origin: str) -> None:
        self._login, self._lock = login, Lock()
        self._signer = URLSafeTimedSerializer(login.cookie_secret, salt=origin)
        self._kept: TTLCache[str, tuple[Claims, str]] = TTLCache(_MOST_KEPT, LASTS_SECONDS)
        self._ended: TTLCache[str, None] = TTLCache(_MOST_ENDED, LASTS_SECONDS)

    def begin(self, claims: Claims, id_token: str) -> str:
        """Returns the cookie. Claims that do not fit in it stay here, so that login ends with this process."""
        session, needed = secrets.token_urlsafe(16), self._needed(claims)
        with self._lock:
            self._kept[session] = needed, id_token
        whole = self._signer.dumps([session, needed])
        return whole if len(whole) <= _LONGEST_COOKIE else self._signer.dumps([session, None])

    def claims(self, cookies: Mapping[str, str]) -> Claims | None:
        """Returns None unless the cookie is ours, and its login has neither expired nor been ended."""
        session, claims = self._read(cookies)
        with self._lock:
            if not session or session in self._ended:
                return None
            return claims or self._kept.get(session, (None,))[0]

    def end(self, cookies: Mapping[str, str]) -> str | None:
        """Returns the ID token, which is empty if this process never had it, or None if there was no login."""
        if not (session := self._read(cookies)[0]):
            return None
        with self._lock:
            self._ended[session] = None
            return self._kept.pop(session, (None, ""))[1]

    def _read(self, cookies: Mapping[str, str]) -> tuple[str, Claims | None]:
        try:
            session, claims = self._signer.loads(cookies.get(COOKIE, ""), max_age=LASTS_SECONDS)
        except BadData:
            return "", None
        return session, claims

    def _needed(self, claims: Claims) -> dict[str, Any]:
        """An operator's other groups decide nothing."""
        login, groups = self._login, groups_in(self._login, claims)
        names = ["sub", "email", "email_verified", "preferred_username"]
        if login.tenancy:
            names.append(login.tenancy.username_claim)
        deciding = groups & login.groups or (groups if login.tenancy else set())
        return {name: claims[name] for name in names if name in claims} | {login.groups_claim: sorted(deciding)}
