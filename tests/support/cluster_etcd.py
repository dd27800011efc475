"""Writes straight into etcd, like a backup: through the API, uids, creation times and statuses would be lost."""

import base64
import json
from dataclasses import dataclass

import urllib3

from dashboard.model.core import Node
from dashboard.model.kinds import kind_of

BUILT_IN_GROUPS = {
    "",
    "apps",
    "batch",
    "coordination.k8s.io",
    "node.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
}
_MOST_IN_A_TRANSACTION = 100


@dataclass(frozen=True)
class Etcd:
    url: str

    def write(self, objects, deleted=()):
        self._transact([*map(_put, objects), *({"request_delete_range": {"key": _key(obj)}} for obj in deleted)])

    def delete_all(self, kinds):
        prefixes = sorted(set(map(_prefix, kinds)))
        ranges = [{"key": _b64(f"{prefix}/"), "range_end": _b64(f"{prefix}0")} for prefix in prefixes]
        self._transact([{"request_delete_range": entry} for entry in ranges])

    def _transact(self, requests):
        for start in range(0, len(requests), _MOST_IN_A_TRANSACTION):
            body = {"success": requests[start : start + _MOST_IN_A_TRANSACTION]}
            response = urllib3.request("POST", f"{self.url}/v3/kv/txn", json=body, retries=False, timeout=120)
            assert response.status == 200, response.data


def _prefix(kind):
    if kind.GROUP in BUILT_IN_GROUPS:
        return "/registry/minions" if kind is Node else f"/registry/{kind.PLURAL}"
    return f"/registry/{kind.GROUP}/{kind.PLURAL}"


def _key(obj):
    kind, meta = kind_of(obj["apiVersion"], obj["kind"]), obj["metadata"]
    return _b64("/".join(filter(None, [_prefix(kind), kind.NAMESPACED and meta["namespace"], meta["name"]])))


def _put(obj):
    meta = {key: value for key, value in obj["metadata"].items() if key != "resourceVersion"}
    return {"request_put": {"key": _key(obj), "value": _b64(json.dumps({**obj, "metadata": meta}))}}


def _b64(text):
    return base64.b64encode(text.encode()).decode()
