"""Timelines: every watch event of a real cluster over minutes, and what each of its jobs went on to do."""

import gzip
import json
from collections import Counter
from datetime import datetime
from functools import cache
from pathlib import Path

import yaml

from dashboard.model.codec import from_builtins
from dashboard.model.kinds import kind_of
from dashboard.model.snapshot import Origin, Source
from dashboard.sources.file_coverage import infer_snapshot

ROOT = Path(__file__).parents[1] / "timelines"
TIMELINES = sorted(path.parent.name for path in ROOT.glob("*/timeline.yaml"))


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def events_path(name):
    return ROOT / name / "events.jsonl.gz"


@cache
def timeline_truth(name):
    return yaml.load((ROOT / name / "timeline.yaml").read_text(encoding="utf-8"), yaml.CSafeLoader)


def snapshots_at(name, moments):
    """The cluster as a dump would show it at each of these moments, which are in seconds and ascend."""
    events = [json.loads(line) for line in gzip.decompress(events_path(name).read_bytes()).splitlines()][::-1]
    objects = {}
    for moment in moments:
        while events and seconds(events[-1]["at"]) <= moment:
            event = events.pop()
            raw = event["object"]
            if event["type"] == "DELETED":
                objects.pop(raw["metadata"]["uid"], None)
            elif kind := kind_of(raw["apiVersion"], raw["kind"]):
                objects[raw["metadata"]["uid"]] = from_builtins(kind, raw)
        source = Source(Origin.FILES, name, Counter(obj.KIND for obj in objects.values()))
        yield infer_snapshot(objects.values(), source)
