"""Builders of Volcano's objects."""

import json

from tests.support.build import condition, listing, node, obj, pod, pod_spec, resources

SCHEDULING = "scheduling.volcano.sh/v1beta1"
FIRST_TIER = ("priority", "gang", "conformance")
CAPACITY = ("predicates", "capacity")
TREE = ("predicates", {"name": "capacity", "enableHierarchy": True})


def queue(name, *, state="Open", guarantee=None, allocated=None, **spec):
    spec |= {"guarantee": {"resource": guarantee}} if guarantee else {}
    return obj(SCHEDULING, "Queue", name, spec=spec, status={"state": state, "allocated": allocated or {}})


def pod_group(name, queue="default", *, min_member=1, phase="Inqueue", age=10, heartbeat=None, owner=None, **spec):
    conditions = [condition("Unschedulable", age=heartbeat)] if heartbeat else []
    body = {"queue": queue, "minMember": min_member, **spec}
    status = {"phase": phase, "conditions": conditions}
    return obj(SCHEDULING, "PodGroup", name, "team", age=age, owner=owner, spec=body, status=status)


def member(name, group, *, on=None, annotations=None, spec=None, status=None, age=10, **amounts):
    meta = {"annotations": {"scheduling.k8s.io/group-name": group, **(annotations or {})}, "age": age}
    return pod(name, on=on, spec={"schedulerName": "volcano", **(spec or {})}, status=status, meta=meta, **amounts)


def gang(name, queue="default", *, count=1, on=None, min_member=None, phase=None, group=None, pods=None, **amounts):
    """A PodGroup and its pods: running if `on` a node, else Inqueue. `group` and `pods` have further keywords."""
    minimum = min_member or count
    needs = {"minResources": resources(**{resource: amount * minimum for resource, amount in amounts.items()})}
    return [
        pod_group(
            name, queue, min_member=minimum, phase=phase or ("Running" if on else "Inqueue"), **needs | (group or {})
        ),
        *(member(f"{name}-{i}", name, on=on, **(pods or {}), **amounts) for i in range(count)),
    ]


def vcjob(name, queue="default", *, count=1, spec=None, age=10, **amounts):
    task = {"name": "worker", "replicas": count, "template": {"spec": pod_spec(spec, **amounts)}}
    return obj("batch.volcano.sh/v1alpha1", "Job", name, "team", age=age, spec={"queue": queue, "tasks": [task]})


def submitted(name, queue="default", *, count=1, phase="Pending", declared=None, **amounts):
    """A Volcano Job with its PodGroup, and no pods yet."""
    job = vcjob(name, queue, count=count, **amounts)
    needs = resources(**{resource: amount * count for resource, amount in amounts.items()}) | (declared or {})
    return [job, pod_group(name, queue, min_member=count, phase=phase, owner=job, minResources=needs)]


def conf(*tiers, actions="enqueue, allocate, backfill", text=None, name="volcano-scheduler-configmap"):
    """Each tier lists plugins, by name or in full. With none given, the stock ones."""
    tiers = tiers or (FIRST_TIER, ("overcommit", "predicates", "proportion"))
    written = [{"plugins": [{"name": p} if isinstance(p, str) else p for p in tier]} for tier in tiers]
    data = {"volcano-scheduler.conf": text or json.dumps({"actions": actions, "tiers": written})}
    return obj("v1", "ConfigMap", name, "volcano-system", data=data)


def program(role, tag="v1.15.1", *, ready=True, pull="IfNotPresent", mounts=None):
    """The Deployment of the `scheduler` or the `controller`."""
    container = {"name": role, "image": f"registry.example:5000/volcanosh/vc-{role}:{tag}", "imagePullPolicy": pull}
    volumes = [{"configMap": {"name": mounts}}] if mounts else []
    return obj(
        "apps/v1",
        "Deployment",
        f"volcano-{role}",
        "volcano-system",
        labels={"app": f"volcano-{role}"},
        spec={"template": {"spec": {"containers": [container], "volumes": volumes}}},
        status={"readyReplicas": int(ready)},
    )


def hyper_node(name, tier, *selectors, kind="Node", tier_name=""):
    members = [{"type": kind, "selector": {"exactMatch": {"name": s}} if isinstance(s, str) else s} for s in selectors]
    spec = {"tier": tier, "tierName": tier_name, "members": members}
    return obj("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec)


def numatopology(name, free="0-15", policy="single-numa-node", cpu_policy="static", reserved=None):
    """Two zones of eight CPUs."""
    spec = {
        "policies": {"CPUManagerPolicy": cpu_policy, "TopologyManagerPolicy": policy},
        "numares": {"cpu": {"allocatable": free, "capacity": 16}},
        "cpuDetail": {str(cpu): {"numa": cpu // 8, "socket": cpu // 8, "core": cpu} for cpu in range(16)},
        "resReserved": {"cpu": reserved} if reserved else {},
    }
    return obj("nodeinfo.volcano.sh/v1alpha1", "Numatopology", name, spec=spec)


def cluster(*parts, version="v1.15.1"):
    """A healthy install with the queue `default` and the node `n1` of 16 CPUs. A later object replaces its namesake."""
    objects = [each for part in parts for each in (part if isinstance(part, list) else [part])]
    install = (program("scheduler", version), program("controller", version), conf(), queue("default"))
    return listing(*install, node("n1", cpu=16, memory="64Gi"), *objects)
