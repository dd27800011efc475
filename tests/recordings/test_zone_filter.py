"""The zone filter against the verdicts that the real NodeResourceTopologyMatch plugin gave on random pods."""

import gzip
import json

import pytest

from dashboard.model.codec import from_builtins
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.placement.numa.demand import NumaDemand
from dashboard.placement.numa.filter import filter_refusal
from dashboard.placement.numa.topology import NodeTopology
from tests.support.recordings import ROOT

PROBES = json.loads(gzip.decompress((ROOT / "numa-probes.json.gz").read_bytes()))


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe["pod"]["metadata"]["name"])
def test_the_filter_agrees_with_the_real_scheduler(probe):
    topology = NodeTopology.of(from_builtins(NodeResourceTopology, probe["nrt"]))
    pod = from_builtins(Pod, probe["pod"])
    demand = NumaDemand.of(pod.spec)
    assert demand.qos == pod.status.qos_class
    refusal = filter_refusal(topology, demand, topology.available)
    assert (refusal is None) == probe["fits"]
    if refusal:
        # The recorded version calls a sidecar an init container.
        assert f"cannot align {refusal.unit.part}".replace("sidecar", "init") == probe["said"]
