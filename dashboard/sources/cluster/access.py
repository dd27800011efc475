"""Finds which rights are missing by trying them. Asking with a SelfSubjectAccessReview would be a `create`."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from dashboard.model.snapshot import Snapshot, State
from dashboard.sources.cluster.api import Api, Refused
from dashboard.sources.cluster.caches import Cache
from dashboard.sources.cluster.kubeconfig import find_context
from dashboard.sources.cluster.list_once import read_store
from dashboard.sources.cluster.reviews import may_review
from dashboard.sources.cluster.targets import Target
from dashboard.sources.cluster.timing import Timing


@dataclass(frozen=True, slots=True)
class Access:
    snapshot: Snapshot
    refused: Mapping[Target, tuple[str, ...]]
    """The verbs that each target lacks. Only what the least RBAC would grant is here, not the fallbacks."""
    may_review: bool | None = None
    """Whether it may make SubjectAccessReviews. None where no tenants are let in, so that none was tried."""


def check_access(kubeconfig: str | None, context: str | None, namespace: str | None, tenants: bool = False) -> Access:
    """Raises SourceError if the cluster cannot be reached or signed in to."""
    with closing(Api(find_context(kubeconfig, context), Timing())) as api, ThreadPoolExecutor(8) as pool:
        store = read_store(api, namespace, lambda text: None)
        caches = [cache for cache in store.caches if cache.target.name or not cache.target.namespace]
        verbs = pool.map(lambda cache: _refused_verbs(api, cache), caches)
        refused = {cache.target: lacking for cache, lacking in zip(caches, verbs, strict=True) if lacking}
        reviews = may_review(api) if tenants else None
    return Access(store.snapshot(), refused, reviews)


def _refused_verbs(api: Api, cache: Cache) -> tuple[str, ...]:
    allowed = {"list": cache.state is not State.FORBIDDEN, "watch": _may_watch(api, cache.target)}
    return tuple(verb for verb in allowed if not allowed[verb])


def _may_watch(api: Api, target: Target) -> bool:
    """Authorization comes first, so any other error shows that the right is there."""
    nothing = {"labelSelector": "queuelens/matches-nothing", "resourceVersion": "0"}
    try:
        with api.watch(target.path(target.versions[0]), {**target.query, **nothing}, 1):
            return True
    except Refused as refusal:
        return refusal.code != 403
