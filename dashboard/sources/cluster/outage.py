"""Tells an API server that is down or starting from one that means what it answers."""

import time

from dashboard.sources.cluster.api import CredentialsRejected, CutShort, Refused, Unreachable
from dashboard.sources.cluster.timing import Timing
from dashboard.sources.errors import SourceError

STARTING = "The API server answers again but does not serve this yet. It may still be starting."


class Outage:
    """What one series of requests has seen of an outage.

    A kube-apiserver listens before it has loaded its roles and CRDs, so its first 401, 403 or 404 proves nothing.
    """

    def __init__(self, timing: Timing) -> None:
        self.ongoing = False
        """The last request got no answer, or only one that a starting server gives."""
        self._start_up = timing.start_up
        self._down = False
        self._started_by = 0.0

    @property
    def recent(self) -> bool:
        return self._down or time.monotonic() < self._started_by

    def answered(self) -> None:
        if self._down:
            self._started_by = time.monotonic() + self._start_up
        self.ongoing = self._down = False

    def explains(self, error: SourceError) -> bool:
        """Records a failure, and returns whether it is a refusal that the server's start may have caused."""
        if _is_down(error):
            self.ongoing = self._down = True
            return False
        if not isinstance(error, Refused | CredentialsRejected):
            return False
        self.answered()
        self.ongoing = self.recent and (isinstance(error, CredentialsRejected) or error.code in (403, 404))
        return self.ongoing


def _is_down(error: SourceError) -> bool:
    """Whether nothing answered, or only a load balancer or a server that is not ready."""
    if isinstance(error, Refused):
        return error.code in (502, 503, 504)
    return isinstance(error, Unreachable) and not isinstance(error, CutShort)
