"""Seeded random nodes and Jobs, as manifests for a real API server."""

import random

from tests.support.build import GPU
from tests.support.gang import HOSTNAME, node_affinity, pod_affinity, spread, taint

ZONE = "topology.kubernetes.io/zone"
ISLAND = "example.com/island"
PRIORITIES = {"low": 10, "high": 1000}


def manifest(api_version, kind, name, namespace=None, labels=None, **body):
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def classes():
    """What the Jobs of every seed may name."""
    scheduling = {"nodeSelector": {"pool": "b"}, "tolerations": [{"key": "sandbox", "operator": "Exists"}]}
    sandbox = {"handler": "runsc", "overhead": {"podFixed": {"cpu": "500m"}}, "scheduling": scheduling}
    return [
        manifest("node.k8s.io/v1", "RuntimeClass", "sandbox", **sandbox),
        *(manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value) for name, value in PRIORITIES.items()),
    ]


class RandomCluster:
    """One namespace and its nodes. An `island` keeps its Jobs on its own nodes, so that many can run at once."""

    def __init__(self, seed, name, island=False):
        self._random, self.name = random.Random(seed), name
        self._island = {ISLAND: name} if island else {}
        self.nodes = [self._node(f"{name}-n{i}") for i in range(self._random.randint(2, 5))]
        self.policies = [*self._maybe(0.3, [self._limit_range()], []), *self._maybe(0.25, [self._quota()], [])]
        self.jobs = [self._job(f"j{i}") for i in range(self._random.randint(4, 7))]

    def _maybe(self, chance, value, otherwise=None):
        return value if self._random.random() < chance else {} if otherwise is None else otherwise

    def _node(self, name):
        pick = self._random.choice
        room = {"cpu": str(pick([4, 8, 16])), "memory": pick(["16Gi", "32Gi"]), "pods": str(pick([4, 110, 110]))}
        room |= self._maybe(0.5, {GPU: str(pick([2, 4]))})
        labels = {HOSTNAME: name, "pool": pick("ab"), "generation": pick("345"), **self._island}
        labels |= self._maybe(0.9, {ZONE: pick(["z1", "z2"])})
        taints = [taint("dedicated", "ml"), taint("sandbox", effect="NoExecute"), taint("x", effect="PreferNoSchedule")]
        spec = {"taints": self._maybe(0.3, [pick(taints)], []), **self._maybe(0.08, {"unschedulable": True})}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        return manifest("v1", "Node", name, labels=labels, spec=spec, status=status)

    def _limit_range(self):
        item = {"type": "Container", "defaultRequest": {"cpu": "500m", "memory": self._random.choice(["1Gi", "6Gi"])}}
        return manifest("v1", "LimitRange", "defaults", self.name, spec={"limits": [item]})

    def _quota(self):
        hard = self._random.choice([{"pods": "6"}, {"requests.cpu": "12"}, {f"requests.{GPU}": "3"}])
        return manifest("v1", "ResourceQuota", "quota", self.name, spec={"hard": hard})

    def _container(self, name, cpus, gpus=0):
        amounts = {
            "cpu": self._random.choice(cpus),
            **self._maybe(0.4, {"memory": self._random.choice(["2Gi", "9Gi"])}),
        }
        devices = {GPU: str(gpus)} if gpus else {}
        resources = self._maybe(0.25, {"limits": amounts | devices}, {"requests": amounts, "limits": devices})
        return {"name": name, "image": "trainer", "resources": resources}

    def _job(self, name):
        pick, maybe = self._random.choice, self._maybe
        main = self._container("main", ["500m", "1", "2", "3", "6"], pick([0, 0, 0, 1, 2]))
        main |= maybe(0.15, {"ports": [{"containerPort": 80, "hostPort": 8080}]})
        first = maybe(0.2, [self._container("proxy", ["500m", "1"]) | {"restartPolicy": "Always"}], [])
        first += maybe(0.2, [self._container("setup", ["1", "5"])], [])
        own, other = {"app": name}, {"app": f"j{self._random.randrange(4)}"}
        rules = [
            node_affinity([("generation", pick(["Gt", "Lt", "NotIn"]), "4")]),
            node_affinity([(ZONE, "In", "z1")], [("pool", "In", "b"), (ZONE, "Exists")]),
            pod_affinity(pick([HOSTNAME, ZONE]), pick([own, other])),
            pod_affinity(pick([HOSTNAME, ZONE]), pick([own, other]), anti=True),
        ]
        policies = {"nodeTaintsPolicy": pick(["Honor", "Ignore"]), **maybe(0.2, {"minDomains": 3})}
        # A RuntimeClass refuses a pod whose selector contradicts its own.
        place = maybe(0.15, {"runtimeClassName": "sandbox"}, maybe(0.3, {"nodeSelector": {"pool": pick("aabbc")}}))
        spec = {
            "containers": [main],
            "initContainers": first,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 0,
            **place,
            "nodeSelector": place.get("nodeSelector", {}) | self._island,
            **maybe(0.45, pick(rules)),
            **maybe(0.2, spread(pick([HOSTNAME, ZONE]), own, **policies)),
            **maybe(0.4, {"tolerations": [pick([{"key": "dedicated", "value": "ml"}, {"operator": "Exists"}])]}),
            **maybe(0.3, {"priorityClassName": pick(list(PRIORITIES))}),
        }
        count = pick([1, 1, 2, 3, 4])
        body = {"parallelism": count, "completions": count, "template": {"metadata": {"labels": own}, "spec": spec}}
        return manifest("batch/v1", "Job", name, self.name, spec=body | {"backoffLimit": pick([0, 20, 20, 20])})
