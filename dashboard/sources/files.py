"""Reads saved files into a Snapshot."""

import gzip
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from dashboard.model.codec import from_builtins
from dashboard.model.kinds import kind_of
from dashboard.model.snapshot import Origin, Snapshot, Source
from dashboard.sources.inference import infer_snapshot


def read_files(paths: Sequence[str]) -> Snapshot:
    """Raises SourceError."""
    items = [item for path in paths for item in msgspec.json.decode(gzip.decompress(Path(path).read_bytes()))["items"]]
    objects = [from_builtins(kind, item) for item in items if (kind := kind_of(item["apiVersion"], item["kind"]))]
    return infer_snapshot(objects, Source(Origin.FILES, ", ".join(paths), Counter(item["kind"] for item in items)))
