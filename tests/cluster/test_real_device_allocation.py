"""Seeded random slices, claims and selectors, put before queuelens and then before the real kube-scheduler."""

import random
from collections import Counter
from datetime import UTC, datetime

from dashboard.diagnosis.report import analyse
from dashboard.sources.cluster import read_cluster
from tests.support.build import namespace, node, pod
from tests.support.cluster_scheduler import decisions, pods_in, refusal
from tests.support.devices import (
    ADMIN_ACCESS,
    ATTRIBUTES,
    CAPACITY,
    DRIVER,
    allocated,
    claim,
    device,
    device_class,
    exactly,
    from_claims,
    resource_slice,
)

CASES = 240
NIC, FABRIC, ROOT = "nic.example.com", "fabric.example.com", "resource.kubernetes.io/pcieRoot"
CLASSES = [
    *map(device_class, (DRIVER, NIC, FABRIC)),
    device_class("large", f"device.driver == '{DRIVER}'", f"{CAPACITY}.memory.isGreaterThan(quantity('30Gi'))"),
]
TESTS = [
    f"{ATTRIBUTES}.model == 'h100'",
    f"{ATTRIBUTES}.model != 'l4'",
    f"{ATTRIBUTES}['model'] in ['h100', 'a100']",
    f"{ATTRIBUTES}.model.upperAscii().matches('^[AH]1')",
    f"{ATTRIBUTES}.index % 2 == 0",
    f"{ATTRIBUTES}.index < 2.5",
    f"{ATTRIBUTES}.index == '1'",
    f"{ATTRIBUTES}.ecc",
    f"has({ATTRIBUTES}.ecc) && {ATTRIBUTES}.ecc",
    f"{ATTRIBUTES}.?ecc.orValue(true)",
    f"!('ecc' in {ATTRIBUTES})",
    f"{ATTRIBUTES}.driverVersion.isGreaterThan(semver('9.0.0'))",
    f"{ATTRIBUTES}.driverVersion.compareTo(semver('10.1.0')) < 0",
    f"{ATTRIBUTES}.driverVersion == semver('v10.1', true)",
    f"{ATTRIBUTES}.driverVersion.major() >= 10",
    f"{ATTRIBUTES}.driverVersion == '10.1.0'",
    f"{ATTRIBUTES}.driverVersion != '10.1.0'",
    f"{CAPACITY}.memory.compareTo(quantity('40Gi')) >= 0",
    f"{CAPACITY}.memory == quantity('40960Mi')",
    f"{CAPACITY}.memory.add(quantity('1Gi')).isLessThan(quantity('80Gi'))",
    f"{CAPACITY}.memory.asInteger() > 30000000000",
    "!has(device.attributes['other.example.com'].model)",
    "size(device.attributes['other.example.com']) == 0",
    "'resource.kubernetes.io' in device.attributes",
    f"cel.bind(gpu, {ATTRIBUTES}, gpu.index > 0 && gpu.model.endsWith('100'))",
    f"{ATTRIBUTES}.exists(name, name.startsWith('ec'))",
]


def random_selector(chance):
    one, other = chance.sample(TESTS, 2)
    return chance.choice([one, one, f"({one}) || ({other})", f"({one}) && ({other})", f"!({one})"])


def random_gpu(chance, index):
    model, memory = chance.choice([("h100", "81559Mi"), ("a100", "40Gi"), ("l4", "24G")])
    version = {"version": chance.choice(["9.2.0", "10.1.0", "10.1.0-rc.1"])}
    attributes = {chance.choice(["model", f"{DRIVER}/model"]): model, "index": index, "driverVersion": version}
    attributes |= {"ecc": chance.random() < 0.7} if chance.random() < 0.8 else {}
    attributes |= {ROOT: f"pci{chance.randrange(2)}"} if chance.random() < 0.9 else {}
    return device(f"gpu-{index}", attributes, memory)


def random_node(chance, case, name):
    taints = [{"key": "repair", "effect": "NoSchedule"}] * (chance.random() < 0.05)
    yield node(name, labels={"case": case}, taints=taints, cpu=chance.choice([1, 8, 8, 8, 8, 8]))
    gpus = [random_gpu(chance, index) for index in range(chance.choice([0, 2, 4, 6, 8, 8]))]
    layout = chance.choices(["one", "two", "half", "stale"], [80, 10, 2, 8])[0]
    if layout == "stale":
        yield resource_slice(name, [random_gpu(chance, index) for index in range(8)], generation=0)
    parts = [gpus[:3], gpus[3:]] if layout in ("two", "half") else [gpus]
    for part, devices in enumerate(parts[: 1 if layout == "half" else 2]):
        yield resource_slice(name, devices, of=len(parts), part=part)
    nics = [device(f"nic-{n}", {ROOT: f"pci{chance.randrange(2)}"}) for n in range(chance.choice([0, 1, 2, 2]))]
    yield resource_slice(name, nics, driver=NIC)
    if held := [gpu["name"] for gpu in gpus if chance.random() < 0.15]:
        user = pod(f"user-{name}", on=name, spec=from_claims(f"held-{name}"))
        yield from (user, allocated(f"held-{name}", name, held, users=[user], adminAccess=chance.random() < 0.2))


def random_request(chance, **fields):
    of = chance.choices([DRIVER, "large", NIC, FABRIC, "absent"], [60, 20, 14, 5, 1])[0]
    if of not in (DRIVER, "large"):
        return exactly(chance.choice([1, 1, 2]), of=of)
    expressions = [random_selector(chance) for _ in range(chance.choice([0, 1, 1, 2]))]
    return exactly(chance.choices([1, 2, 3, "All"], [55, 28, 10, 7])[0], *expressions, of=of, **fields)


def random_case(chance, case):
    for n in range(chance.choice([1, 2, 2, 3])):
        yield from random_node(chance, case, f"{case}-{n}")
    here = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "case", "operator": "In", "values": [case]}]}]}
    yield resource_slice(case, [device("link-0")], driver=FABRIC, where={"nodeSelector": here})
    names = [f"{case}-claim-{n}" for n in range(chance.choice([1, 1, 1, 2]))]
    for name in names:
        requests = [
            [random_request(chance), random_request(chance)]
            if chance.random() < 0.2
            else random_request(chance, adminAccess=chance.random() < 0.05)
            for _ in range(chance.choice([1, 1, 2]))
        ]
        yield claim(*requests, name=name, match=chance.choice([None, None, None, ROOT, f"{DRIVER}/model"]))
    waiting = pod(case, cpu=2, spec={**from_claims(*names), "nodeSelector": {"case": case}})
    yield waiting | {"metadata": waiting["metadata"] | {"creationTimestamp": datetime.now(UTC).isoformat()}}


def test_a_pod_is_said_to_fit_exactly_where_the_scheduler_places_it(cluster, reader, start_scheduler):
    cases = [f"case{n}" for n in range(CASES)]
    cluster.restore(
        [namespace("team", ADMIN_ACCESS), *CLASSES, *(o for c in cases for o in random_case(random.Random(c), c))]
    )
    verdicts = {each.job.name: each for each in analyse(read_cluster(reader.kubeconfig, None)).verdicts}
    start_scheduler(controllers=())
    placed = decisions(cluster, "team", CASES)
    codes = {case: verdicts[case].cause.code for case in cases}
    sure = [case for case in cases if codes[case] not in ("unknown/cannot-tell", "dra/pool-incomplete")]
    wrong = [case for case in sure if (codes[case] == "unknown/should-fit") != bool(placed[case])]
    said = {each["metadata"]["name"]: refusal(each) for each in pods_in(cluster, "team")}
    assert not wrong, "\n".join(f"{case}: {verdicts[case].cause.summary} But: {said[case]}" for case in wrong)
    seen = Counter(codes.values())
    print(f"{len(sure)} of {CASES} agree, and queuelens abstains in the rest: {seen}")
    assert len(sure) > 0.95 * CASES
    assert 0.3 * CASES < seen["unknown/should-fit"] < 0.7 * CASES
    assert {"dra/selector-error", "dra/constraint-unmet", "node/insufficient-free", "node/pod-too-large"} <= seen.keys()
