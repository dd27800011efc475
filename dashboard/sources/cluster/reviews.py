"""Asks the cluster where somebody may list pods. A SubjectAccessReview is a POST, but it stores nothing."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import msgspec

from dashboard.model.codec import Json
from dashboard.sources.cluster.api import Api, Refused

REVIEW_RULE: Json = {"apiGroups": ["authorization.k8s.io"], "resources": ["subjectaccessreviews"], "verbs": ["create"]}

_PATH = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Subject:
    """A user and its groups, as the API server spells them."""

    user: str
    groups: frozenset[str]


class _Status(msgspec.Struct):
    allowed: bool


class _Review(msgspec.Struct):
    status: _Status


class Reviewer:
    """Safe to share between threads, which together have only a few reviews open."""

    def __init__(self, api: Api) -> None:
        self._api, self._threads = api, ThreadPoolExecutor(_AT_ONCE, "review")

    def allowed(self, subject: Subject, namespaces: Collection[str]) -> frozenset[str]:
        """Raises SourceError at the first review that fails, and gives up the rest."""
        if self._may_list_pods(subject, ""):
            return frozenset(namespaces)
        answers = self._threads.map(partial(self._may_list_pods, subject), namespaces)
        return frozenset(namespace for namespace, allowed in zip(namespaces, answers, strict=True) if allowed)

    def _may_list_pods(self, subject: Subject, namespace: str) -> bool:
        """The empty namespace stands for all of them."""
        attributes = {"namespace": namespace, "verb": "list", "group": "", "version": "v1", "resource": "pods"}
        spec = {"user": subject.user, "groups": sorted(subject.groups), "resourceAttributes": attributes}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}
        return self._api.post(_PATH, review, _Review).status.allowed


def may_review(api: Api) -> bool:
    """Tries one review. Raises SourceError if it fails for any reason but a missing right."""
    try:
        Reviewer(api).allowed(Subject("queuelens-doctor", frozenset()), ())
    except Refused as refusal:
        if refusal.code != 403:
            raise
        return False
    return True
