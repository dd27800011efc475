"""Reads saved files into a Snapshot: dumps, manifests, bundles and queuelens's own snapshots."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from dashboard.model.codec import from_builtins, from_json
from dashboard.model.kinds import kind_of
from dashboard.model.meta import Object
from dashboard.model.snapshot import Malformed, Origin, Snapshot, Source
from dashboard.sources import configmaps
from dashboard.sources.archives import File, files_at, files_in, out_of_memory
from dashboard.sources.crd_schemas import SCHEMAS
from dashboard.sources.duplicates import NewestCopies
from dashboard.sources.errors import SourceError
from dashboard.sources.file_coverage import infer_snapshot
from dashboard.sources.file_errors import refusal
from dashboard.sources.items import Item, fields_of, items_in
from dashboard.sources.saved import load_snapshot
from dashboard.sources.validation import validate

# Of these groups, other versions have other fields, or may come to. A field that is not read would look unset.
_VERSIONS = {
    "kueue.x-k8s.io": ("v1alpha1", "v1beta1", "v1beta2"),
    "scheduling.volcano.sh": ("v1beta1",),
    "batch.volcano.sh": ("v1alpha1",),
    "scheduling.x-k8s.io": ("v1alpha1",),
    "scheduling.sigs.k8s.io": ("v1alpha1",),
    "topology.node.k8s.io": ("v1alpha1", "v1alpha2", "v1"),  # OpenShift's manual prints v1alpha1 objects as v1
}


class Manifest(Struct, frozen=True):
    record: Object | None
    """None for a kind that queuelens does not read."""
    document: dict[str, Any]
    origin: str


def read_files(paths: Sequence[str]) -> Snapshot:
    """Each path is a file, a folder, an archive, or `-` for standard input. Raises SourceError."""
    return _read([("standard input" if path == "-" else path, files_at(path)) for path in paths])


def read_bytes(data: bytes, name: str) -> Snapshot:
    """An upload or a paste. Raises SourceError."""
    return _read([(name, files_in(data, name))])


def read_manifests(paths: Sequence[str]) -> list[Manifest]:
    """The objects in order, each name once; there may be none. Raises SourceError, for a malformed one too."""
    return _manifests(file for path in paths for file in files_at(path))


def manifests_in(data: bytes, name: str) -> list[Manifest]:
    """`read_manifests` for an upload or a paste."""
    return _manifests(files_in(data, name))


def _manifests(files: Iterable[File]) -> list[Manifest]:
    manifests: dict[Hashable, Manifest] = {}
    newest = NewestCopies()
    for file in files:
        for item in items_in(file, uncomment=False):
            if isinstance(item, msgspec.Raw):
                raise SourceError(f"{file.name} is a snapshot, not manifests. Pass it with --from.")
            if item is None:
                continue
            record = decode_item(item, to_apply=True)
            if isinstance(record, Malformed):
                raise SourceError(f"Cannot read {record.ref} in {file.name}: {record.problem}.")
            document = {**fields_of(item.body), "apiVersion": item.api_version, "kind": item.kind}
            if record is None:
                manifests[len(manifests)] = Manifest(None, document, file.name)
            elif kept := newest.add(record, file.name):
                manifests[kept[0]] = Manifest(kept[1], document, file.name)
    return list(manifests.values())


def _read(inputs: Sequence[tuple[str, Iterator[File]]]) -> Snapshot:
    source_name = ", ".join(name for name, _ in inputs)
    counts: Counter[str] = Counter()
    newest = NewestCopies()
    malformed: list[Malformed] = []
    saved: list[Snapshot] = []
    paged: set[type[Object]] = set()
    try:
        for name, files in inputs:
            for file_name, item in _items(name, files):
                if isinstance(item, msgspec.Raw):
                    saved.append(load_snapshot(item, file_name))
                    continue
                counts[item.kind] += 1
                if item.paged and (kind := kind_of(item.api_version, item.kind)):
                    paged.add(kind)
                if isinstance(result := decode_item(item), Object):
                    newest.add(result, file_name)
                elif result is not None:
                    malformed.append(result)
    except MemoryError as error:
        del newest
        raise out_of_memory(source_name) from error
    if not saved:
        return _snapshot([*newest, *malformed], Source(Origin.FILES, source_name, dict(counts)), paged)
    if counts or len(saved) > 1:
        raise SourceError(
            f"Cannot read {source_name}: a snapshot has its own time and coverage, so it must be the only input. "
            "To try manifests on it, use `queuelens whatif --from SNAPSHOT -f MANIFESTS`."
        )
    return saved[0]


def _items(name: str, files: Iterable[File]) -> Iterator[tuple[str, Item | msgspec.Raw]]:
    answered = blank = False
    for file in files:
        blank = not file.is_member and (not file.data or file.data.isspace())
        # Among other files, a manifest that is commented out is switched off. Alone, it is a quotation.
        for item in items_in(file, uncomment=not file.is_member):
            answered = True
            if item is not None:
                yield file.name, item
    if not answered:
        raise refusal(name, "it is empty" if blank else "it holds no Kubernetes objects in JSON or YAML")


def decode_item(item: Item, to_apply: bool = False) -> Object | Malformed | None:
    """What a cluster has stored is validated only if it is `to_apply` again, since it may have been edited."""
    kind = kind_of(item.api_version, item.kind)
    if kind is None:
        return None
    versions = _VERSIONS.get(kind.GROUP)
    if versions and item.api_version.rpartition("/")[2] not in versions:
        return _malformed(kind, item, f"queuelens does not read {item.api_version}, only {', '.join(versions)}")
    try:
        if isinstance(item.body, dict):
            record = from_builtins(kind, item.body, item.api_version)
        else:
            record = from_json(kind, item.body, item.api_version)
        if kind not in SCHEMAS:
            return record
        exported = bool(record.uid or record.metadata.resource_version or record.created)
        if exported and not to_apply:
            return record
        stored, flaws = validate(kind, item.api_version, fields_of(item.body), exported)
        return msgspec.structs.replace(from_builtins(kind, stored, item.api_version), flaws=flaws) if flaws else record
    except msgspec.DecodeError as error:
        return _malformed(kind, item, str(error))


def _malformed(kind: type[Object], item: Item, problem: str) -> Malformed:
    metadata = fields_of(item.body).get("metadata")
    name, generate_name, namespace = (
        str(value) if isinstance(metadata, dict) and isinstance(value := metadata.get(key), str | int) else ""
        for key in ("name", "generateName", "namespace")
    )
    return Malformed(kind, (namespace or "default") if kind.NAMESPACED else "", name or generate_name, problem)


def _snapshot(decoded: Sequence[Object | Malformed], source: Source, paged: set[type[Object]]) -> Snapshot:
    kept = configmaps.without_other_config_maps(decoded)
    objects = (obj for obj in kept if isinstance(obj, Object))
    malformed = (bad for bad in kept if isinstance(bad, Malformed))
    return infer_snapshot(_named_apart(objects), source, malformed, paged)


def _named_apart(objects: Iterable[Object]) -> Iterator[Object]:
    """Each manifest with only a `generateName` would become an object of its own."""
    seen: Counter[str] = Counter()
    for obj in objects:
        if obj.metadata.name == obj.metadata.generate_name:
            seen[obj.ref] += 1
            if (count := seen[obj.ref]) > 1:
                metadata = msgspec.structs.replace(obj.metadata, name=f"{obj.name}{count}")
                obj = msgspec.structs.replace(obj, metadata=metadata)
        yield obj
