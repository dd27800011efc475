"""Builders of Kueue's objects. Unless a case says otherwise there is one flavor, `default`, and only CPU."""

import yaml

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.schedulers.kueue.quotas import kueue_quotas
from dashboard.queries.cohorts import cohorts
from dashboard.queries.scope import WHOLE_CLUSTER
from tests.support.build import condition, index_of, listing, obj, pod_spec, resources

API = "kueue.x-k8s.io/v1beta2"


def flavor(name="default", **spec):
    return obj(API, "ResourceFlavor", name, spec=spec)


def group(*, borrow=None, lend=None, resource="cpu", **nominal_by_flavor):
    limits = {key: value for key, value in (("borrowingLimit", borrow), ("lendingLimit", lend)) if value is not None}
    flavors = [
        {"name": name, "resources": [{"name": resource, "nominalQuota": nominal, **limits}]}
        for name, nominal in nominal_by_flavor.items()
    ]
    return {"coveredResources": [resource], "flavors": flavors}


def cluster_queue(name, cpu=0, parent="", *, borrow=None, lend=None, groups=None, status=None, **spec):
    groups = groups or [group(default=cpu, borrow=borrow, lend=lend)]
    body = {"cohortName": parent, "namespaceSelector": {}, "resourceGroups": groups, **spec}
    return obj(API, "ClusterQueue", name, spec=body, status=status)


def local_queue(name, target=None, **spec):
    return obj(API, "LocalQueue", name, "team", spec={"clusterQueue": target or name, **spec})


def cohort(name, cpu=None, parent="", *, borrow=None, lend=None, **spec):
    groups = [] if cpu is None else [group(default=cpu, borrow=borrow, lend=lend)]
    return obj(API, "Cohort", name, spec={"parentName": parent, "resourceGroups": groups, **spec})


def admission_check(name, controller="example.com/check", active="True"):
    status = {"conditions": [condition("Active", active)]}
    return obj(API, "AdmissionCheck", name, spec={"controllerName": controller}, status=status)


def pod_set(name="main", count=1, *, spec=None, extra=None, **amounts):
    return {"name": name, "count": count, "template": {"spec": pod_spec(spec, **amounts)}, **(extra or {})}


def workload(name, queue, cpu=1, *, pod_sets=None, priority=0, conditions=(), status=None, spec=None, **meta):
    body = {"queueName": queue, "priority": priority, "podSets": pod_sets or [pod_set(cpu=cpu)], **(spec or {})}
    return obj(
        API, "Workload", name, "team", spec=body, status={"conditions": list(conditions), **(status or {})}, **meta
    )


def holder(
    name, queue, cpu, *, on="default", since=5, admitted=True, conditions=(), status=None, assigned=None, **rest
):
    """A Workload that has held its quota for `since` seconds."""
    assignment = {"name": "main", "count": 1, "flavors": {"cpu": on}, "resourceUsage": resources(cpu=cpu)}
    admission = {"clusterQueue": queue, "podSetAssignments": [assignment | (assigned or {})]}
    held = [condition("QuotaReserved", age=since), condition("Admitted", str(admitted), age=since), *conditions]
    return workload(name, queue, cpu, conditions=held, status={"admission": admission, **(status or {})}, **rest)


def configuration(version="v1beta2", **settings):
    text = yaml.safe_dump({"apiVersion": f"config.kueue.x-k8s.io/{version}", "kind": "Configuration", **settings})
    return obj("v1", "ConfigMap", "kueue-manager-config", "kueue-system", data={"controller_manager_config.yaml": text})


def controller(version):
    spec = {"replicas": 0, "template": {"spec": {"containers": [{"image": f"example.com/kueue/kueue:{version}"}]}}}
    return obj("apps/v1", "Deployment", "kueue-controller-manager", "kueue-system", spec=spec)


def kueue_cluster(*objects):
    """A listing with the flavor `default`, and for each ClusterQueue a LocalQueue of the same name."""
    local = [local_queue(o["metadata"]["name"]) for o in objects if o["kind"] == "ClusterQueue"]
    return listing(flavor(), *local, *objects)


def case_for(snapshot, name="job"):
    index = index_of(snapshot)
    (job,) = [job for job in index.jobs if job.name == name]
    return case_of(index, job)


def quota_rows(snapshot):
    """By queue, for a cluster with one flavor and resource."""
    return {row.cluster_queue: row for row in kueue_quotas(index_of(snapshot)).queues}


def forest_of(snapshot):
    return cohorts(analyse(snapshot), WHOLE_CLUSTER).forest
