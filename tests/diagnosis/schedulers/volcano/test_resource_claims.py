"""Which releases allocate devices. The expected values are from each tag's predicates plugin."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.sources.files import read_bytes
from dashboard.sources.redaction import redacted_bytes
from tests.support import volcano
from tests.support.build import verdict_for
from tests.support.devices import device_class, exactly, from_template, gpus, resource_slice, template

SWITCH = "predicate.DynamicResourceAllocationEnable"


def predicates(value):
    return {"name": "predicates", "arguments": {SWITCH: value}}


def claiming(version, plugin, *parts):
    """A job that claims four devices, where the only node has two."""
    return volcano.cluster(
        volcano.conf(volcano.FIRST_TIER, (plugin, "proportion")),
        volcano.gang("job", cpu=2, pods={"spec": from_template()}),
        [device_class(), resource_slice("n1", gpus(2)), template(exactly(4)), *parts],
        version=version,
    )


def cause(*arguments):
    return verdict_for(claiming(*arguments), "job").cause


@pytest.mark.parametrize(
    ("version", "plugin"),
    [("v1.14.4", predicates(True)), ("v1.15.0", "predicates"), ("v1.15.1", predicates(False))],
)
def test_a_volcano_that_allocates_devices_can_lack_them(version, plugin):
    assert cause(version, plugin).code == "node/pod-too-large"


@pytest.mark.parametrize(
    ("version", "plugin", "words"),
    [
        ("v1.11.2", predicates(True), "before 1.12"),
        ("v1.13.3", predicates(True), "feature gate"),
        ("v1.14.4", "predicates", SWITCH),
        ("v1.14.4", predicates("true"), SWITCH),
        ("latest", "predicates", "release is not known"),
        ("v1.15.1", "binpack", "without its predicates plugin"),
    ],
)
def test_devices_are_not_blamed_where_volcano_may_ignore_them(version, plugin, words):
    found = cause(version, plugin)
    assert found.code == "unknown/cannot-tell"
    assert words in found.summary


def test_a_redacted_snapshot_keeps_the_switch():
    snapshot = read_bytes(redacted_bytes(claiming("v1.14.4", predicates(True))), "redacted")
    assert [verdict.cause.code for verdict in analyse(snapshot).verdicts] == ["node/pod-too-large"]


def test_the_queue_still_holds_a_job_whose_claims_are_ignored():
    small = volcano.queue("default", capability={"cpu": "1"})
    assert cause("v1.14.4", "predicates", small).code == "volcano/exceeds-capability"
