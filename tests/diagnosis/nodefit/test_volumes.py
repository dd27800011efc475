"""Claims that have no volume yet, or one that is taken."""

import pytest

from tests.support.build import condition, listing, node, obj, pod, verdict_for
from tests.support.gang import event

FITS, STUCK = ("unknown/should-fit", "unknown"), ("node/volume-unbound", "stuck")
MOUNTS = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def storage(provisioner="kubernetes.io/no-provisioner", mode="WaitForFirstConsumer", **rest):
    return obj("storage.k8s.io/v1", "StorageClass", "fast", provisioner=provisioner, volumeBindingMode=mode, **rest)


def wanted(modes=("ReadWriteOnce",)):
    return {"storageClassName": "fast", "accessModes": modes, "resources": {"requests": {"storage": "10Gi"}}}


def claim(phase="Pending", age=10, **spec):
    return obj("v1", "PersistentVolumeClaim", "data", "team", age=age, spec=wanted() | spec, status={"phase": phase})


def volume(size="10Gi", zone="a", phase="Available", **spec):
    terms = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}]
    written = wanted() | {"capacity": {"storage": size}, "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}
    return obj("v1", "PersistentVolume", "disk", spec=written | spec, status={"phase": phase})


def allowed(zone):
    return storage("csi.example", allowedTopologies=[{"matchLabelExpressions": [{"key": "zone", "values": [zone]}]}])


def answer(*objects, spec=MOUNTS, status=None):
    objects = node("n1", labels={"zone": "a"}), pod("job", spec=spec, status=status), *objects
    verdict = verdict_for(listing(*objects), "job")
    return verdict.cause.code, verdict.outlook


AT_ONCE = storage("csi.example", "Immediate")
BEGUN = event(claim(), "Provisioning", kind="Normal")
TAKEN = claim("Bound", accessModes=["ReadWriteOncePod"], volumeName="disk"), volume(phase="Bound")
CASES = {
    "a free volume suits": ([storage(), claim(), volume()], FITS),
    "no volume": ([storage(), claim()], STUCK),
    "too small": ([storage(), claim(), volume("9Gi")], STUCK),
    "another access mode": ([storage(), claim(accessModes=["ReadWriteMany"]), volume()], STUCK),
    "a block device": ([storage(), claim(), volume(volumeMode="Block")], STUCK),
    "released": ([storage(), claim(), volume(phase="Released")], STUCK),
    "kept for another claim": ([storage(), claim(), volume(claimRef={"namespace": "team", "name": "x"})], STUCK),
    "kept for this claim": ([storage(), claim(), volume(claimRef={"namespace": "team", "name": "data"})], FITS),
    "in another zone": ([storage(), claim(), volume(zone="b")], STUCK),
    "made by hand, with no class": ([claim(), volume()], FITS),
    "its class allows this zone": ([allowed("a"), claim()], FITS),
    "its class allows another zone": ([allowed("b"), claim()], STUCK),
    "being provisioned": ([AT_ONCE, claim(), BEGUN], ("node/volume-unbound", "unknown")),
    "provisioned for too long": ([AT_ONCE, claim(age=400), BEGUN], STUCK),
    "provisioning failed": ([AT_ONCE, claim(), BEGUN, event(claim(), "ProvisioningFailed")], STUCK),
    "for one pod, and free": (TAKEN, FITS),
    "for one pod, and in use": ([*TAKEN, pod("user", on="n1", spec=MOUNTS)], ("node/volume-unbound", "waiting")),
}


@pytest.mark.parametrize("name", CASES)
def test_a_claim(name):
    objects, expected = CASES[name]
    assert answer(*objects) == expected


@pytest.mark.parametrize(("objects", "expected"), [([], STUCK), ([AT_ONCE], FITS)])
def test_an_ephemeral_volume_whose_claim_is_yet_to_be_made(objects, expected):
    spec = {"volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": wanted()}}}]}
    assert answer(*objects, spec=spec) == expected


def test_a_refusal_by_a_volume_filter_that_is_not_modelled():
    said = condition("PodScheduled", "False", message="0/1 nodes are available: 1 node(s) exceed max volume count.")
    assert answer(spec={}, status={"conditions": [said]}) == ("unknown/cannot-tell", "unknown")
