"""Manifests from a paste, an upload or the page's editor."""

from collections.abc import Collection, Sequence
from functools import partial

import yaml_rs

from dashboard.model.codec import to_builtins
from dashboard.model.core import ConfigMap
from dashboard.model.meta import Object
from dashboard.model.words import listed
from dashboard.service.workers import WorkerError, pool
from dashboard.sources.configmaps import has_stock_name
from dashboard.sources.errors import SourceError
from dashboard.sources.files import Manifest, manifests_in
from dashboard.ui.apart import awaited
from dashboard.whatif.edit import EditError, create
from dashboard.whatif.link import from_token, to_token
from dashboard.whatif.stack.changes import Manifests

_LONGEST_TOKEN = 50_000
"""The server takes no request, and so reopens no address, of more than 64 KiB."""


def read_pasted(known: Collection[str], files: Sequence[tuple[bytes, str]]) -> Manifests:
    """`known` are the refs of the ConfigMaps at hand, and each file is its content and its name. Raises EditError."""
    try:
        return awaited(pool().submit(partial(_read, known, files)))
    except WorkerError as error:
        raise EditError(str(error)) from error


def _read(known: Collection[str], files: Sequence[tuple[bytes, str]]) -> Manifests:
    try:
        manifests = [manifest for data, name in files for manifest in manifests_in(data, name)]
    except SourceError as error:
        raise EditError(str(error).partition("\n")[0]) from error  # the rest is advice on making a dump
    records = [manifest.record for manifest in manifests if manifest.record and _is_kept(known, manifest)]
    skipped = sorted({str(m.document["kind"]) for m in manifests if not _is_kept(known, m)})
    if not records:
        found = f"queuelens reads nothing of these: {listed(skipped, 8)}." if skipped else "No object was found."
        raise EditError(f"{found} Give it a job, a queue, a Cohort or a flavor, as YAML or JSON.")
    token = to_token(create(records))
    if len(token) > _LONGEST_TOKEN:
        raise EditError(f"{len(records):,} objects are too many for a page's address. Use queuelens whatif -f FILE.")
    from_token(token)
    return Manifests(token, tuple(skipped))


def as_yaml(objects: Sequence[Object]) -> str:
    return "\n".join(yaml_rs.dumps(to_builtins(obj)) for obj in objects)


def _is_kept(known: Collection[str], manifest: Manifest) -> bool:
    """An application's ConfigMap may hold secrets, and what is kept goes into the URL."""
    record = manifest.record
    if isinstance(record, ConfigMap):
        return has_stock_name(record.name) or record.ref in known
    return record is not None
