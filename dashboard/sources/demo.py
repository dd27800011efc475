"""Recorded clusters that ship in the package."""

from dataclasses import replace
from pathlib import Path

from dashboard.model.snapshot import Origin, Snapshot
from dashboard.sources.files import read_files


def read_demo(name: str = "showcase") -> Snapshot:
    snapshot = read_files([str(Path(__file__).with_name("recordings") / f"{name}.json.gz")])
    return replace(snapshot, source=replace(snapshot.source, origin=Origin.DEMO, name=name))
