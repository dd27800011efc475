"""Each tenant's namespaces in one cluster, as reviewed within the last minute."""

import logging
import math
import time
from collections.abc import Callable, Collection
from concurrent import futures
from dataclasses import dataclass
from threading import Lock

from cachetools import TLRUCache

from dashboard.access.errors import RightsUnknown
from dashboard.sources.cluster.reviews import Subject
from dashboard.sources.errors import SourceError

log = logging.getLogger(__name__)

_MOST_TENANTS = 10_000
_TENANTS_AT_ONCE = 2
_RENEWED_AT = 0.7
"""The share of an answer's life after which it is renewed, so that an open page need never wait for that."""
_RETRY_SECONDS = 5


@dataclass(frozen=True, slots=True)
class _Answer:
    namespaces: frozenset[str] | None
    """None if the review failed."""
    renew_at: float
    expires_at: float


class Rights:
    """Safe from any thread. A tenant has one review under way at most, however many pages and requests it has open."""

    def __init__(
        self,
        review: Callable[[Subject, Collection[str]], frozenset[str]],
        namespaces: Callable[[], Collection[str] | None],
        seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`namespaces` gives those to ask about, or None until the cluster has been read."""
        self._review, self._namespaces, self._seconds, self._clock = review, namespaces, seconds, clock
        self._answers: TLRUCache[Subject, _Answer] = TLRUCache(
            _MOST_TENANTS, lambda _, answer, now: answer.expires_at, clock
        )
        self._under_way: dict[Subject, futures.Future[None]] = {}
        self._threads, self._lock = futures.ThreadPoolExecutor(_TENANTS_AT_ONCE, "rights"), Lock()
        self._problem = ""

    def namespaces_of(self, subject: Subject, patience: float) -> frozenset[str]:
        """Waits for `patience` seconds at most, and only if there is no current answer. Raises RightsUnknown."""
        with self._lock:
            answer, review = self._answers.get(subject), self._under_way.get(subject)
            if review is None and self._clock() >= (answer.renew_at if answer else -math.inf):
                review = self._under_way[subject] = self._threads.submit(self._renew, subject)
        if answer is None and review:
            futures.wait([review], patience)
            with self._lock:
                answer = self._answers.get(subject)
        if answer is None:
            raise RightsUnknown("queuelens is still asking the cluster which namespaces you may see.")
        if answer.namespaces is None:
            raise RightsUnknown(
                "queuelens cannot ask the cluster which namespaces you may see, so it shows nothing. "
                "It keeps trying, and its log tells the platform team why."
            )
        return answer.namespaces

    def _renew(self, subject: Subject) -> None:
        asked_at, answer = self._clock(), None
        try:
            if (candidates := self._namespaces()) is not None:
                # An answer ages from when it was asked for, since a right may be withdrawn during the review.
                allowed = self._review(subject, candidates)
                answer = _Answer(allowed, asked_at + self._seconds * _RENEWED_AT, asked_at + self._seconds)
                self._problem = ""
        except Exception as error:
            if str(error) != self._problem:
                unforeseen = not isinstance(error, SourceError)
                log.warning("A tenant is shown nothing, because its review failed. %s", error, exc_info=unforeseen)
            self._problem, now = str(error), self._clock()
            answer = _Answer(None, now + _RETRY_SECONDS, now + self._seconds)
        with self._lock:
            del self._under_way[subject]
            if answer:
                self._answers[subject] = answer
