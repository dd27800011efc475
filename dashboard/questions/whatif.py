from collections.abc import Sequence
from typing import Any

import msgspec

from dashboard.model.meta import Object
from dashboard.queries.whatif import WhatIfAnswer, whatif
from dashboard.questions.question import Namespace, Question, Source
from dashboard.sources.files import Manifest


class Proposal(msgspec.Struct, forbid_unknown_fields=True):
    """The Kubernetes objects to apply. `base` has those before the change, and the ones that are gone are deleted."""

    manifests: list[dict[str, Any]]
    base: list[dict[str, Any]] = []


class WhatIf(Question[WhatIfAnswer], frozen=True):
    """Say what applying manifests would change. Nothing is applied."""

    namespace: Namespace = None
    manifests: Sequence[Manifest] = ()
    base: Sequence[Manifest] = ()

    @property
    def replays(self) -> bool:
        return True

    @property
    def unread_kinds(self) -> list[str]:
        return sorted({str(each.document["kind"]) for each in self.manifests if each.record is None})

    def put(self, source: Source) -> WhatIfAnswer:
        manifests, base = records_of(self.manifests), records_of(self.base)
        return source.ask(whatif, manifests, base, self.unread_kinds, namespace=self.namespace)

    def body(self) -> bytes:
        return msgspec.json.encode(Proposal(list(map(_to_send, self.manifests)), list(map(_to_send, self.base))))


def records_of(manifests: Sequence[Manifest]) -> list[Object]:
    return [manifest.record for manifest in manifests if manifest.record]


def _to_send(manifest: Manifest) -> dict[str, Any]:
    """Of a kind that queuelens does not read, such as a Secret, nothing but the kind leaves this machine."""
    if manifest.record:
        return manifest.document
    return {"apiVersion": manifest.document["apiVersion"], "kind": manifest.document["kind"], "metadata": {}}
