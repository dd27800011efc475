"""Jobs of one shape share one answer about the nodes, unless something tells them apart."""

import pytest

from dashboard.diagnosis.report import analyse
from tests.support import gang, kueue
from tests.support.build import batch_job, namespace, node, obj, pod

STOPPED = "kueue/queue-stopped"
CLAIM = {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}


def submitted(ns, spec, labels):
    meta = {"labels": {"kueue.x-k8s.io/queue-name": "a"}}
    job = batch_job("job", ns, suspend=True, spec=spec, meta=meta, cpu=4)
    pod_set = kueue.pod_set(cpu=4, spec=spec)
    pod_set["template"]["metadata"] = {"labels": labels}
    workload = obj(kueue.API, "Workload", "w", ns, owner=job, spec={"queueName": "a", "podSets": [pod_set]})
    return job, workload, obj(kueue.API, "LocalQueue", "a", ns, spec={"clusterQueue": "a"})


def codes_by_namespace(*objects, spec=None, labels=({}, {})):
    jobs = (*submitted("red", spec, labels[0]), *submitted("blue", spec, labels[1]))
    queue = kueue.cluster_queue("a", 99, stopPolicy="Hold")
    cluster = kueue.kueue_cluster(namespace("red"), namespace("blue"), queue, node("n", cpu=8), *jobs, *objects)
    return {verdict.job.namespace: gang.codes(verdict) for verdict in analyse(cluster).verdicts}


@pytest.mark.parametrize(("limited", "free"), [("red", "blue"), ("blue", "red")])
def test_a_resource_quota_binds_only_its_own_namespace(limited, free):
    quota = obj("v1", "ResourceQuota", "q", limited, spec={"hard": {"cpu": 3}})
    assert codes_by_namespace(quota) == {limited: [STOPPED, "gang/resource-quota"], free: [STOPPED]}


def test_a_claim_is_looked_up_in_each_namespace():
    claim = obj("v1", "PersistentVolumeClaim", "data", "red", spec={"volumeName": "v"}, status={"phase": "Bound"})
    found = codes_by_namespace(claim, obj("v1", "PersistentVolume", "v"), spec=CLAIM)
    assert (found["red"], len(found["blue"])) == ([STOPPED], 2)


def test_a_running_pods_anti_affinity_binds_only_the_labels_that_it_names():
    apart = gang.pod_affinity(gang.HOSTNAME, {"app": "noisy"}, anti=True, namespaces=["red", "blue"])
    found = codes_by_namespace(pod("quiet", on="n", spec=apart, cpu=1), labels=({"app": "noisy"}, {"app": "calm"}))
    assert found == {"red": [STOPPED, "node/spread-conflict"], "blue": [STOPPED]}
