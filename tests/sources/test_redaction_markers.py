"""A marker in every string of every kind and settings file. None may survive `--redact`."""

import gzip
import json
from dataclasses import fields
from typing import Any

import pytest
from msgspec.structs import force_setattr

from dashboard.model.codec import to_json
from dashboard.model.core import ConfigMap
from dashboard.model.kinds import KINDS
from dashboard.model.meta import Record
from dashboard.model.settings import SETTINGS_FILES
from dashboard.model.settings_text import settings_text
from dashboard.model.snapshot import Coverage, Malformed, Origin, Snapshot, Source, State, by_key
from dashboard.sources.redaction import redacted_bytes
from dashboard.sources.saved import snapshot_bytes
from dashboard.sources.string_rewriter import StringRewriter
from tests.support.build import NOW
from tests.support.records import filled

UUID = "11111111-2222-3333-4444-555555555555"
MARKED = [
    *((form, "acme") for form in ("acme", "Acme", "ACME", "AcmeJob", "podAcme", "acme-scheduler", "spec.acme")),
    *((form, "acme") for form in ("node.kubernetes.io/acme", "kueue.x-k8s.io/acme-count", "acme.kubernetes.io/pool")),
    *((form, "acme") for form in ("nvidia.com/acme", "acme.io/gpu", "batch/acme", "requests.acme", "Acme.v1.acme.io")),
    *((form, "acme") for form in ("acme.deviceclass.resource.k8s.io/devices", "a.deviceclass.resource.acme")),
    *((form, "acme") for form in ("acme.io/acme-kube-scheduler:v1.30.0-acme", "the pod of acme is not ready")),
    *((form, "4471123") for form in ("4471123", "node-4471123", "user 4471123 failed", "4471123k", "kueue:4471123")),
    ("10.9.8.7", "10.9.8.7"),
    (UUID, UUID),
    ("銀行 failed", "銀行"),
    ("🏦", "🏦"),
]
# docs/snapshots.md says that these stay where they have the API server's own form.
SERVERS_OWN = {"uid": UUID, "resource_version": "4471123"}


def marked_cluster(marker):
    def text(field):
        return "" if SERVERS_OWN.get(field) == marker else marker

    def with_texts(shape, **others):
        return shape(**{field.name: marker for field in fields(shape) if field.type is str}, **others)

    objects = [filled(kind, text) for kind in KINDS]
    (config_map,) = (obj for obj in objects if isinstance(obj, ConfigMap))
    files = {
        f"{marker}-{number}": settings_text(json.loads(to_json(filled(file, text))), file)
        for number, file in enumerate(SETTINGS_FILES)
    }
    force_setattr(config_map, "data", files)
    return Snapshot(
        NOW,
        with_texts(Source, origin=Origin.CLUSTER, objects={marker: 1}),
        by_key(objects),
        {kind: with_texts(Coverage, state=State.PARTIAL, namespaces=frozenset({marker})) for kind in KINDS},
        tuple(with_texts(Malformed, kind=kind) for kind in KINDS),
    )


def items_in(data):
    return [item for kind in json.loads(gzip.decompress(data))["kinds"].values() for item in kind.get("items", ())]


@pytest.mark.parametrize(("marker", "secret"), MARKED)
def test_no_marker_survives(marker, secret):
    cluster = marked_cluster(marker)
    (event,) = (obj for kind in KINDS for obj in cluster.all(kind) if obj.KIND == "Event")
    force_setattr(event.involved_object, "kind", "Pod")  # or it would not be saved at all

    plain, redacted = snapshot_bytes(cluster), redacted_bytes(cluster)

    assert all(secret in json.dumps(item, ensure_ascii=False).lower() for item in items_in(plain))
    assert len(items_in(redacted)) == len(KINDS)
    text = gzip.decompress(redacted).decode()
    assert secret not in text.lower(), text[text.lower().find(secret) - 200 :][:300]
    assert "Not valid" not in text


def test_a_string_is_found_in_types_that_no_record_has_yet():
    class Later(Record, frozen=True):
        anything: Any = None
        either: int | str = 0
        pair: tuple[str, int] = ("", 0)
        nested: dict[str, tuple[str, ...]] | None = None

    rewriter = StringRewriter(lambda value: "replaced", lambda shape, field: None, {})
    written = rewriter.read(Later, [filled(Later, lambda field: "acme")])
    rewriter.rewrite()

    assert json.loads(written()[0]) == {
        **dict.fromkeys(("anything", "either", "pair"), "replaced"),
        "nested": {"replaced": ["replaced"]},
    }
