"""Fills a real API server with objects, and makes accounts that may read some of them."""

import itertools
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dashboard.model.core import Lease, Namespace
from dashboard.model.kinds import KINDS, kind_of, resource_name
from dashboard.sources.cluster.rbac import least_rules
from tests.support.cluster_etcd import BUILT_IN_GROUPS
from tests.support.cluster_server import eventually
from tests.support.recordings import raw_objects, recorded_snapshot

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "rbac.authorization.k8s.io"

_TIMESTAMP = re.compile(r'(?<=")\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?=(\.\d+)?Z")')
_HARNESS = {"User-Agent": "test-harness"}
_users, _markers = itertools.count(), itertools.count()


@dataclass(frozen=True)
class Account:
    user: str
    token: str
    kubeconfig: str
    namespace: str | None


def write_kubeconfig(path, server, user, certificate=None, namespace=None):
    """`user` is a kubeconfig's user entry, such as `{"token": …}`. The context is named `test`."""
    cluster = {"server": server, **({"certificate-authority": str(certificate)} if certificate else {})}
    context = {"cluster": "test", "user": "test", **({"namespace": namespace} if namespace else {})}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "contexts": [{"name": "test", "context": context}],
        "users": [{"name": "test", "user": user}],
    }
    Path(path).write_text(json.dumps(config), encoding="utf-8")
    return str(path)


class Cluster:
    """Acts as the administrator of a ControlPlane."""

    def __init__(self, server):
        self.server = server

    def call(self, method, path, body=None):
        response = self.server.request(method, path, body)
        assert response.status < 300, response.data
        return response.json()

    def create(self, obj):
        return self.call("POST", _path(obj).rpartition("/")[0], obj)

    def patch(self, obj, merge_patch):
        return self.call("PATCH", _path(obj), merge_patch)

    def delete(self, obj):
        self.call("DELETE", _path(obj) + "?gracePeriodSeconds=0&propagationPolicy=Background")

    def load(self, case):
        """A recording, moved in time so that it was taken just now. Returns its objects."""
        recorded = recorded_snapshot(case)
        shift = timedelta(seconds=int((datetime.now(UTC) - recorded.now).total_seconds()))
        text = json.dumps(raw_objects(case))
        objects = json.loads(_TIMESTAMP.sub(lambda at: (datetime.fromisoformat(at[0]) + shift).isoformat(), text))
        held = {lease.name for lease in recorded.all(Lease) if not lease.lapsed(recorded.now)}
        for obj in objects:
            if obj["kind"] == "Lease" and obj["metadata"]["name"] in held:
                obj["spec"]["leaseDurationSeconds"] = 86400  # no controller is here to renew it
        self.restore(objects)
        return objects

    def restore(self, objects):
        """Exactly as they are, with the CRDs that they need."""
        typed = [(kind, obj) for obj in objects if (kind := kind_of(obj["apiVersion"], obj["kind"]))]
        for kind, version in {(kind, obj["apiVersion"].rpartition("/")[2]) for kind, obj in typed}:
            if kind.GROUP not in BUILT_IN_GROUPS:
                self.install(kind, version)
        self.server.etcd.write(obj for _, obj in typed)

    def empty(self):
        """Namespaces, CRDs and accounts stay."""
        self.server.etcd.delete_all(kind for kind in KINDS if kind is not Namespace)

    def install(self, kind, *versions, conversion=None):
        """A CRD that stores objects as they are sent, in its first version."""
        found = self.server.request("GET", f"{CRDS}/{resource_name(kind)}")
        if found.status == 200:
            if tuple(version["name"] for version in found.json()["spec"]["versions"]) == versions:
                return
            self.uninstall(kind)
        self.call("POST", CRDS, definition(kind, versions, conversion))
        eventually(lambda: self.versions_served(kind) == set(versions), f"{kind.PLURAL} to be served")

    def uninstall(self, kind):
        self.server.request("DELETE", f"{CRDS}/{resource_name(kind)}")
        eventually(lambda: self.server.request("GET", f"{CRDS}/{resource_name(kind)}").status == 404, "the CRD to go")
        eventually(lambda: not self.versions_served(kind), f"{kind.PLURAL} to leave discovery")

    def versions_served(self, kind):
        accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        return {
            version["version"]
            for group in self.server.request("GET", "/apis", Accept=accept).json()["items"]
            for version in group["versions"]
            for resource in version.get("resources", ())
            if (group["metadata"]["name"], resource["resource"]) == (kind.GROUP, kind.PLURAL)
        }

    def account(self, rules=None, namespace=None):
        """A new user with these RBAC rules (by default the least that serve), everywhere or in one namespace."""
        user = f"user-{next(_users)}"
        token = f"token-of-{user}"
        account = Account(user, token, self.kubeconfig(user, token, namespace), namespace)
        self.call("POST", f"/apis/{RBAC}/v1/clusterroles", {"metadata": {"name": user}})
        bindings = f"namespaces/{namespace}/rolebindings" if namespace else "clusterrolebindings"
        binding = {
            "metadata": {"name": user},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": user},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}],
        }
        self.call("POST", f"/apis/{RBAC}/v1/{bindings}", binding)
        self.grant(account, least_rules() if rules is None else rules)
        return account

    def kubeconfig(self, name, token, namespace=None):
        path = self.server.folder / f"{name}.kubeconfig"
        return write_kubeconfig(path, self.server.url, {"token": token}, self.server.certificate, namespace)

    def grant(self, account, rules):
        """Replaces the account's rules, and waits until the authorizer has seen them."""
        marker = {"apiGroups": [""], "resources": ["podtemplates"], "resourceNames": [f"marker-{next(_markers)}"]}
        self.call(
            "PATCH", f"/apis/{RBAC}/v1/clusterroles/{account.user}", {"rules": [*rules, {**marker, "verbs": ["get"]}]}
        )
        path = f"/api/v1/namespaces/{account.namespace or 'default'}/podtemplates/{marker['resourceNames'][0]}"
        eventually(lambda: self.server.request("GET", path, token=account.token, **_HARNESS).status == 404, "RBAC")

    def requests_of(self, account):
        """From the audit log, without the harness's own."""
        events = (event for event in self.server.audit_log() if event["user"].get("username") == account.user)
        return [e for e in events if e["stage"] == "RequestReceived" and e["userAgent"] != _HARNESS["User-Agent"]]


def rules_without(*kinds):
    return least_rules(kind for kind in KINDS if kind not in kinds)


def definition(kind, versions, conversion=None):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "metadata": {"name": resource_name(kind), "annotations": {"api-approved.kubernetes.io": "unapproved, a test"}},
        "spec": {
            "group": kind.GROUP,
            "names": {"kind": kind.KIND, "plural": kind.PLURAL},
            "scope": "Namespaced" if kind.NAMESPACED else "Cluster",
            "versions": [{"name": v, "served": True, "storage": v == versions[0], "schema": schema} for v in versions],
            "conversion": conversion or {"strategy": "None"},
        },
    }


def _path(obj):
    kind, meta = kind_of(obj["apiVersion"], obj["kind"]), obj["metadata"]
    scope = f"/namespaces/{meta['namespace']}" if kind.NAMESPACED else ""
    return f"/{'apis' if kind.GROUP else 'api'}/{obj['apiVersion']}{scope}/{kind.PLURAL}/{meta['name']}"
