"""The rights with which a page was drawn, so that the page can tell when they no longer hold."""

import time
from collections.abc import Mapping

from dashboard.access.door import Door
from dashboard.access.errors import Refusal
from dashboard.access.people import Person
from dashboard.queries.scope import Scope

_TRUSTED_SECONDS = 1


class Visit:
    """Its answers never change, so that one page does not mix two sets of rights."""

    def __init__(self, door: Door, cookies: Mapping[str, str]) -> None:
        self._door, self._cookies, self._confirmed_at = door, cookies, time.monotonic()
        self._scopes: dict[str, Scope | Refusal] = {}
        self.person: Person | None = None
        self.refusal: Refusal | None = None
        """Why the cookies let nobody in."""
        try:
            self.person = door.person(cookies)
        except Refusal as refusal:
            self.refusal = refusal

    def scope_in(self, cluster: str, patience: float = 0) -> Scope | Refusal:
        if cluster not in self._scopes:
            try:
                self._scopes[cluster] = self.refusal or self._door.scope(self.person, cluster, patience)
            except Refusal as refusal:
                self._scopes[cluster] = refusal
        return self._scopes[cluster]

    def still_holds(self) -> bool:
        """Never waits for a cluster."""
        if time.monotonic() < self._confirmed_at + _TRUSTED_SECONDS:
            return True
        now = Visit(self._door, self._cookies)
        if now.person != self.person or not all(_same(now.scope_in(name), was) for name, was in self._scopes.items()):
            return False
        self._confirmed_at = time.monotonic()
        return True


def _same(one: Scope | Refusal, other: Scope | Refusal) -> bool:
    return one.args == other.args if isinstance(one, Refusal) and isinstance(other, Refusal) else one == other
