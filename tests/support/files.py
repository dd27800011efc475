"""Small dumps, and the ways of packing them."""

import io
import tarfile
import zipfile
from pathlib import Path

import pytest
import yaml

from dashboard.model.codec import to_builtins
from dashboard.sources.errors import SourceError
from dashboard.sources.files import read_bytes

DUMPS = Path(__file__).parents[1] / "sources" / "dumps"
QUEUE = """\
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  resourceGroups:
  - coveredResources:
    - cpu
    flavors:
    - name: spot
      resources:
      - name: cpu
        nominalQuota: 12
"""
JOB = """\
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: team
spec:
  parallelism: 3
"""
OBJECTS = [yaml.safe_load(QUEUE), yaml.safe_load(JOB)]
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List", "metadata": {"resourceVersion": ""}}


def read(content):
    return read_bytes(content.encode() if isinstance(content, str) else content, "dump")


def trimmed(snapshot):
    objects = (obj for found in snapshot.objects.values() for obj in found.values())
    return [to_builtins(obj) for obj in sorted(objects, key=lambda obj: obj.ref)]


def refused(content):
    """The first line of the message."""
    with pytest.raises(SourceError) as raised:
        read(content)
    return str(raised.value).splitlines()[0]


def tar(members, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return packed.getvalue()
