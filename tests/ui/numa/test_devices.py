"""Claimed devices on the pages, in the command's JSON and in the metrics."""

from datetime import timedelta

from dashboard.diagnosis.report import analyse
from dashboard.queries.gate import ask
from dashboard.queries.idle import idle_capacity
from dashboard.queries.nodes import node_detail
from dashboard.queries.scope import Scope
from dashboard.service import ServiceState
from dashboard.service.metrics import render_metrics
from tests.support.build import listing, pod
from tests.support.cli import run_json
from tests.support.devices import DRIVER, device, device_class, exactly, from_template, gpu_node, holder, template
from tests.support.pages import run_page, text_of
from tests.support.recordings import dump_path

DEVICES = [
    device(f"gpu-{n}", {"numaNode": n // 2}, taints=[{"key": "hot", "effect": "NoSchedule"}] * (n == 3))
    for n in range(4)
]
REPORT = analyse(
    listing(
        device_class(),
        *gpu_node("a", DEVICES),
        *holder("infer", "a", 0),
        template(exactly(3)),
        pod("train", spec=from_template()),
    )
)


def test_idle_gpus_leave_out_those_that_are_held_or_tainted():
    idle = idle_capacity(REPORT)
    assert (idle.resource, idle.allocatable.value, idle.idle.value, idle.wanted.value) == (DRIVER, 4, 2, 3)


def test_a_node_shows_its_devices_by_zone_with_their_holders():
    text = text_of(run_page("nodes", REPORT, node="a"))
    for expected in ("1 of 2 GPUs 1 free", "0 of 2 GPUs 1 free", "gpu-0 Held by team/infer node-0", "Tainted node-1"):
        assert expected in text


def test_the_heat_map_names_the_holders_of_each_zone():
    spec = run_page("nodes", REPORT).get("plotly_chart")[0].proto.spec
    assert "node-0: 1 of 2 GPUs; devices held by team" in spec


def test_a_tenant_sees_that_a_device_is_held_and_not_by_whom():
    first, *_ = ask(node_detail, REPORT, Scope(frozenset(["other"])), "a").devices
    assert (first.state, first.claim, first.holders) == ("held", None, ())


def test_the_command_lists_the_devices_of_a_node():
    devices = run_json("numa", "h100-1", "--from", str(dump_path("dra/six-free-but-two-per-node")))["devices"]
    assert [each["state"] for each in devices] == ["held", "held", "free", "free"]


def test_the_metric_counts_devices_by_state():
    lines = render_metrics(ServiceState(REPORT, 1, True, timedelta(), False, (), "")).decode().splitlines()
    for state, count in {"free": 2, "held": 1, "tainted": 1, "unknown": 0}.items():
        assert f'queuelens_devices{{resource="{DRIVER}",state="{state}"}} {count}.0' in lines
