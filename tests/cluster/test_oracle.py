"""The real kube-scheduler and controllers as an oracle, on seeded random nodes and Jobs.

ORACLE_SEEDS=100-200 tries other seeds.
"""

import os
import random
import time

import pytest

from dashboard.diagnosis.gang.members import templates_of
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.codec import to_builtins
from dashboard.model.core import Node
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Pod
from dashboard.placement.requests import pod_requests
from dashboard.sources.cluster import read_cluster
from dashboard.whatif.edits import drain_nodes
from dashboard.whatif.fixes.search import fixes_for
from dashboard.whatif.outcome import outcome_of
from tests.support.cluster_scheduler import pods_in, refusal
from tests.support.cluster_server import eventually
from tests.support.random_cluster import RandomCluster, classes, manifest

SEEDS = range(*map(int, os.environ.get("ORACLE_SEEDS", "0-6").split("-")))
# The scheduler tries a refused pod again within its back-off of a second.
BACK_OFF = 1.3
STALLED = 3
PATIENCE = 15


class Oracle:
    def __init__(self, cluster, reader):
        self.cluster, self._reader = cluster, reader

    def build(self, *worlds):
        for world in worlds:
            for obj in (manifest("v1", "Namespace", world.name), *world.nodes, *world.policies):
                self.cluster.create(obj)
        # The API server refuses pods until a quota has its status.
        eventually(lambda: all(quota["status"] for quota in self._list("/api/v1/resourcequotas")), "the quotas")
        for job in (job for world in worlds for job in world.jobs):
            self.cluster.create(job)
        self.settle()

    def report(self):
        return analyse(read_cluster(self._reader.kubeconfig, None))

    def running(self):
        """The Jobs that have all their pods on nodes, as `namespace/name`."""
        return {name for name, (job, pods) in self._jobs().items() if _bound(pods) >= job["spec"]["parallelism"]}

    def failed(self):
        return {name for name, (job, _) in self._jobs().items() if _has_failed(job)}

    def settle(self):
        """Waits until every pod is bound or refused, and nothing has moved for a back-off. Stands in for kubelets."""
        state, since = None, 0
        hurry_at = time.monotonic() + STALLED

        def is_still():
            nonlocal state, since, hurry_at
            now = self._decided()
            if now is None or now != state:
                state, since = now, time.monotonic()
            if now is None and time.monotonic() > hurry_at:
                self.hurry()
                hurry_at = time.monotonic() + 3 * STALLED
            time.sleep(0.1)
            return now is not None and time.monotonic() - since > BACK_OFF

        eventually(is_still, "the scheduler and the Job controller", patience=120)

    def hurry(self):
        """The Job controller waits ever longer after a pod fails or is refused, and forgets that when it restarts."""
        self.cluster.server.restart("kube-controller-manager")

    def apply(self, snapshot, edit):
        after = edit.apply(snapshot)
        changes = [(target.find(snapshot), target.find(after)) for target in edit.targets]
        # An owner goes before its pods, or it would make them again.
        for old, new in sorted(changes, key=lambda change: isinstance(change[0], Pod)):
            remade = (
                old
                and new
                and isinstance(old, BatchJob)
                and (old.uid, old.spec.template) != (new.uid, new.spec.template)
            )
            if old and (new is None or remade):
                self._delete(old)
            if new and (old is None or remade):
                self.cluster.create(_as_manifest(new))
            elif new:
                self.cluster.patch(_address(old), _difference(to_builtins(old), to_builtins(new)))

    def _delete(self, obj):
        if not isinstance(obj, Pod) or any(p["metadata"]["uid"] == obj.uid for p in pods_in(self.cluster)):
            try:
                self.cluster.delete(_address(obj))
            except AssertionError as error:  # the garbage collector came first
                assert "NotFound" in str(error)

    def _decided(self):
        events = self._list("/api/v1/events?fieldSelector=reason=FailedCreate")
        refused = {event["involvedObject"]["uid"] for event in events}
        decided, places = True, {}
        for job, pods in self._jobs().values():
            short = len(pods) < job["spec"]["parallelism"] and job["metadata"]["uid"] not in refused
            decided &= not short or _has_failed(job)
            for pod in pods:
                places[pod["metadata"]["uid"]] = node = pod["spec"].get("nodeName")
                decided &= bool(node or (refusal(pod) and not pod["status"].get("nominatedNodeName")))
                if node and pod["status"]["phase"] == "Pending":
                    path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
                    self.cluster.server.request("PATCH", path, {"status": {"phase": "Running"}})
        return places if decided else None

    def _jobs(self):
        jobs = {job["metadata"]["uid"]: (job, []) for job in self._list("/apis/batch/v1/jobs")}
        for pod in pods_in(self.cluster):
            owner = pod["metadata"]["ownerReferences"][0]["uid"]
            if owner in jobs and "deletionTimestamp" not in pod["metadata"]:
                jobs[owner][1].append(pod)
        return {"{namespace}/{name}".format(**job["metadata"]): (job, pods) for job, pods in jobs.values()}

    def _list(self, path):
        return self.cluster.call("GET", path)["items"]


def _bound(pods):
    return sum(bool(pod["spec"].get("nodeName")) for pod in pods)


def _has_failed(job):
    return any(each["type"] in ("Failed", "FailureTarget") for each in job["status"].get("conditions", ()))


def _address(obj):
    return manifest(obj.api_version, obj.KIND, obj.name, obj.namespace)


def _as_manifest(obj):
    """With the fields that a record does not keep, and without those that the API server fills in."""
    written = to_builtins(obj) | manifest(obj.api_version, obj.KIND, obj.name, obj.namespace, dict(obj.labels))
    if isinstance(obj, BatchJob):
        template = written["spec"]["template"]
        template["metadata"] = {"labels": {"app": obj.name}}
        template["spec"] |= {"restartPolicy": "Never", "terminationGracePeriodSeconds": 0}
        for rule in template["spec"].get("topologySpreadConstraints", ()):
            rule.setdefault("maxSkew", 1)
        written["metadata"]["labels"] = {}
    return written


def _difference(old, new):
    """As a merge patch."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {key: _difference(old.get(key), new.get(key)) for key in {*old, *new} if old.get(key) != new.get(key)}


@pytest.fixture
def oracle(cluster, reader, start_scheduler):
    for obj in classes():
        cluster.create(obj)
    start_scheduler()
    return Oracle(cluster, reader)


def islands(purpose):
    return [RandomCluster(seed, f"{purpose}-{seed}", island=True) for seed in SEEDS]


def test_no_job_is_called_stuck_that_they_run(oracle):
    oracle.build(*islands("stuck"))
    report = oracle.report()
    for job in (job for job in report.index.jobs if job.pods):
        (made,), real = templates_of(report.index, job), job.pods[0]
        assert (made.requests, made.spec.node_selector) == (pod_requests(real), real.spec.node_selector), job.title
    waiting = {verdict.job.title: verdict for verdict in report.verdicts}
    assert waiting.keys().isdisjoint(oracle.running())
    assert not {title: v.scheduler_said for title, v in waiting.items() if v.cause.code == "unknown/should-fit"}
    stuck = {title: verdict.cause.summary for title, verdict in waiting.items() if verdict.outlook is Outlook.STUCK}
    assert stuck

    # The other jobs end in turns, as a stuck one may wait for one of them and have to run beside another.
    for turn in ("036", "14", "25"):
        for job in report.index.jobs:
            if job.name[-1] in turn and job.title not in stuck:
                oracle.cluster.delete(_address(job.owner))
        oracle.settle()
        assert not {title: stuck[title] for title in oracle.running() if title in stuck}


def test_each_checked_fix_makes_them_run_the_job(oracle):
    worlds = islands("fix")
    oracle.build(*worlds)
    tried = []
    for turn in range(2):
        report, promised = oracle.report(), {}
        for world in worlds:
            pending = [verdict.job for verdict in report.verdicts if verdict.job.namespace == world.name]
            fixes = [(job, fix) for job in pending for fix in fixes_for(report, job) if fix.checked]
            if fixes := [(job, fix) for job, fix in fixes if _stays_on_its_island(report.snapshot, fix, world)]:
                job, fix = random.Random(f"{world.name} {turn}").choice(fixes)
                oracle.apply(report.snapshot, fix.edit)
                promised[job.title] = fix.summary
        oracle.settle()

        def broken(promised=promised):
            running = oracle.running()
            return {title: summary for title, summary in promised.items() if title not in running}

        if broken():
            oracle.hurry()
        eventually(lambda: not broken() or time.sleep(0.5), lambda: _explained(oracle, broken()), patience=PATIENCE)
        oracle.settle()
        tried += promised.values()
    assert len(tried) >= len(worlds)


def _explained(oracle, fixes):
    causes = {verdict.job.title: verdict.cause.summary for verdict in oracle.report().verdicts}
    return "these fixes to work:" + "".join(f"\n{job}: {fix} Now: {causes.get(job)}" for job, fix in fixes.items())


def _stays_on_its_island(snapshot, fix, world):
    """A fix that sends a job to another island would compete with the fix that is tried there."""
    after = fix.edit.apply(snapshot)
    changed = [obj for target in fix.edit.targets if (obj := target.find(after))]
    jobs = [obj.spec.template.spec.node_selector for obj in changed if isinstance(obj, BatchJob)]
    nodes = [obj.labels for obj in changed if isinstance(obj, Node)]
    was = [node.labels for target in fix.edit.targets if isinstance(node := target.find(snapshot), Node)]
    return all(world.name in labels.values() for labels in (*jobs, *nodes, *was))


def test_a_drain_ends_as_was_said(oracle):
    worlds = islands("drain")
    oracle.build(*worlds)
    report, before = oracle.report(), oracle.running()
    hosts = {pod.namespace: pod.spec.node_name for pod in report.snapshot.all(Pod) if pod.holds_room}
    nodes = [report.snapshot.get(Node, name) for name in hosts.values()]
    outcome = outcome_of(report, drain_nodes(report.snapshot, nodes))
    fates = {job.title: outcome.index.progress[job] for job in outcome.index.jobs}
    hit = {job.title for job in outcome.evicts} & before
    assert hit

    for node in nodes:
        oracle.cluster.patch(_address(node), {"spec": {"unschedulable": True}})
    for pod in report.snapshot.all(Pod):
        if pod.spec.node_name in hosts.values():
            eviction = manifest("policy/v1", "Eviction", pod.name, pod.namespace)
            oracle.cluster.call("POST", f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/eviction", eviction)
    oracle.settle()

    running, unsure = oracle.running(), {job.title for job in outcome.races}
    assert {job.title for job in outcome.lost} <= oracle.failed()
    said = {title: fates.get(title) is Progress.RUNNING for title in before - unsure}
    assert {title: title in running for title in said} == said
