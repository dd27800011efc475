"""Resource claims at Kueue, beyond what the recordings show. The rules are those of its `pkg/dra`."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.kueue.quotas import hardware
from dashboard.model.kueue import ClusterQueue
from dashboard.whatif.fixes import fixes_for
from dashboard.whatif.headroom import headroom
from tests.support.build import GPU, condition, pod, verdict_for
from tests.support.devices import (
    ATTRIBUTES,
    DRIVER,
    device_class,
    exactly,
    from_template,
    gpu_node,
    gpus,
    holder,
    template,
)
from tests.support.kueue import (
    case_for,
    cluster_queue,
    configuration,
    controller,
    group,
    kueue_cluster,
    pod_set,
    workload,
)

MAPPED = "example.com/gpu"
MAPPING = {"name": MAPPED, "deviceClassNames": [DRIVER, "other"]}
H100 = f"{ATTRIBUTES}.model == 'h100'"


def cluster(*objects, spec=None, settings=None, version="v0.19.2", said="", count=1, **amounts):
    settings = {"resources": {"deviceClassMappings": [MAPPING]}} if settings is None else settings
    refused = [condition("QuotaReserved", "False", "Pending", said)] if said else []
    pod_sets = [pod_set(count=count, spec=from_template() if spec is None else spec, **amounts)]
    return kueue_cluster(
        cluster_queue("a", groups=[group(resource=MAPPED, default=6)]),
        workload("job", "a", pod_sets=pod_sets, conditions=refused),
        *([configuration(**settings)] if settings is not False else []),
        controller(version),
        device_class(),
        *gpu_node("n", gpus(4, {"model": "h100"})),
        *objects,
    )


@pytest.mark.parametrize(
    ("requests", "code", "facts"),
    [
        ([[exactly(1), exactly(2)]], "kueue/claim-unsupported", {"feature": "firstAvailable"}),
        ([exactly("All")], "kueue/claim-unsupported", {"feature": "allocationMode"}),
        ([exactly(1, adminAccess=True)], "kueue/claim-unsupported", {"feature": "adminAccess"}),
        (None, "dra/claim-missing", {"reference": "ResourceClaimTemplate/team/gpus"}),
        ([exactly(1, H100, of="absent")], "dra/class-missing", {"reference": "DeviceClass/absent"}),
        ([exactly(1, of="absent")], "kueue/device-class-unmapped", {"reference": "DeviceClass/absent"}),
        ([exactly(1, f"!({H100})")], "dra/selector-mismatch", {"selector": "0"}),
        ([exactly(5, H100)], "node/pod-too-large", {"short_by": "1"}),
        ([exactly(4), exactly(3, of="other")], "kueue/exceeds-max-quota", {"resource": MAPPED, "short_by": "1"}),
    ],
)
def test_cause(requests, code, facts):
    cause = verdict_for(cluster(*([template(*requests)] if requests else [])), "job").cause
    assert cause.code == code
    assert facts.items() <= cause.facts.strings().items()


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"settings": {}}, "kueue/device-class-unmapped"),
        ({"settings": {}, "version": "v0.13.0"}, "unknown/should-fit"),
        ({"settings": {"featureGates": {"KueueDRAIntegration": False}}}, "kueue/claim-unsupported"),
        ({"settings": False}, "unknown/cannot-tell"),
        ({"settings": False, "said": f"DeviceClass {DRIVER} is not mapped in DRA"}, "kueue/device-class-unmapped"),
        ({"said": f"DeviceClass {DRIVER} is not mapped in DRA"}, "kueue/device-class-unmapped"),
        ({"settings": {"resources": {"deviceClassMappings": [MAPPING | {"sources": [{}]}]}}}, "unknown/cannot-tell"),
    ],
    ids=["no mapping", "too old to care", "gate off", "unread", "unread, and said", "not restarted", "counters"],
)
def test_what_kueue_makes_of_a_claim_depends_on_its_settings(options, code):
    assert verdict_for(cluster(template(exactly(1)), **options), "job").cause.code == code


@pytest.mark.parametrize(("version", "resource"), [("v0.19.2", MAPPED), ("v0.18.0", GPU)])
def test_an_extended_resource_counts_under_the_name_of_its_class(version, resource):
    case = case_for(cluster(device_class(extendedResourceName=GPU), spec={}, version=version, gpu=2))
    assert dict(case.devices_of(case.pod_sets[0]).amounts) == ({MAPPED: 2} if resource == MAPPED else {})
    assert [name for name, _ in case.applicant.asks[0].uncovered] == ([] if resource == MAPPED else [GPU])


@pytest.mark.parametrize("settings", [{}, {"resources": {"excludeResourcePrefixes": ["x"]}}], ids=["none", "others"])
def test_a_first_mapping_is_a_checked_fix(settings):
    report = analyse(cluster(template(exactly(1)), settings=settings))
    fix, *_ = fixes_for(report, report.verdicts[0].job)
    assert fix.checked
    assert fix.summary.startswith(f"Map the class {DRIVER}")


def test_headroom_and_hardware_count_the_devices_behind_a_mapped_name():
    snapshot = cluster(*holder("other", "n", 0), pod("filler", on="n"), spec={}, cpu=1)
    report = analyse(snapshot)
    room = headroom(report, snapshot.get(ClusterQueue, "a"), {MAPPED: 2})
    assert (room.by_quota, room.by_nodes) == (3, 1)
    assert hardware(report.index)["default", MAPPED].allocatable == 4
