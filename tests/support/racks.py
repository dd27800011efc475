"""A Kueue cluster with blocks and racks. A node named `b1-r2-3` is in block b1 and rack r2, and has 8 CPUs."""

from dashboard.model import kueue
from tests.support.build import batch_job, condition, node, obj, pod
from tests.support.kueue import API, cluster_queue, flavor, kueue_cluster, pod_set, workload

HOST = "kubernetes.io/hostname"
LEVELS = ("block", "rack", HOST)


def host(name, **options):
    block, rack, _ = name.split("-")
    return node(name, **{"cpu": 8, **options, "labels": {"block": block, "rack": rack, **options.get("labels", {})}})


def racks(**sizes):
    """`racks(b1_r1=2)` gives b1-r1-1 and b1-r1-2."""
    return [host(f"{rack.replace('_', '-')}-{n}") for rack, size in sizes.items() for n in range(1, size + 1)]


def rack_cluster(*objects, levels=LEVELS, **queue):
    topology = obj(API, "Topology", "dc", spec={"levels": [{"nodeLabel": level} for level in levels]})
    return kueue_cluster(topology, flavor(topologyName="dc"), cluster_queue("a", 9999, **queue), *objects)


def gang(count, name="main", cpu=8, *, slices=(), group=None, spec=None, least=None, **request):
    """A pod set. `slices` are pairs of a level and a size."""
    if slices[1:]:
        request["podsetSliceRequiredTopologyConstraints"] = [{"topology": at, "size": size} for at, size in slices]
    elif slices:
        request["podSetSliceRequiredTopology"], request["podSetSliceSize"] = slices[0]
    request |= {"podSetGroupName": group} if group else {}
    return pod_set(name, count, cpu=cpu, spec=spec, extra={"topologyRequest": request, "minCount": least})


def waiting(*gangs, name="job", **rest):
    return workload(name, "a", pod_sets=list(gangs), **rest)


def owned(one, name="job", *, suspend=True, **rest):
    """A Job with the annotations of that pod set, and its Workload."""
    request = one["topologyRequest"]
    keys = {
        "required": kueue.REQUIRED_TOPOLOGY,
        "preferred": kueue.PREFERRED_TOPOLOGY,
        "podSetSliceRequiredTopology": kueue.SLICE_TOPOLOGY,
        "podSetSliceSize": kueue.SLICE_SIZE,
    }
    annotations = {key: str(request[field]) for field, key in keys.items() if field in request}
    job = batch_job(name, count=one["count"], suspend=suspend, meta={"labels": {kueue.QUEUE_NAME: "a"}})
    job["spec"]["template"] = {"metadata": {"annotations": annotations}, "spec": one["template"]["spec"]}
    return [job, waiting(one, name=name, owner=job, **rest)]


def admitted(one, hosts, name="job", *, failed=(), **rest):
    """A Job with a pod assigned to each of `hosts`. Those of a failed node, and any left over, are gated."""
    cpu = one["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"]
    domains = [{"values": [each], "count": hosts.count(each)} for each in dict.fromkeys(hosts)]
    assignment = {
        "name": "main",
        "count": one["count"],
        "flavors": {"cpu": "default"},
        "resourceUsage": {"cpu": int(cpu) * one["count"]},
        "topologyAssignment": {"levels": [HOST], "domains": domains},
    }
    status = {
        "admission": {"clusterQueue": "a", "podSetAssignments": [assignment]},
        "unhealthyNodes": [{"name": each} for each in failed],
    }
    conditions = [condition("QuotaReserved"), condition("Admitted")]
    job, held = owned(one, name, suspend=False, status=status, conditions=conditions, **rest)
    gated = {"schedulingGates": [{"name": "kueue.x-k8s.io/topology"}]}
    pods = [
        pod(f"{name}-{n}", on=at, spec={"nodeSelector": {HOST: at}} if at else gated, meta={"owner": job}, cpu=cpu)
        for n, each in enumerate([*hosts, *[None] * (one["count"] - len(hosts))])
        for at in [None if each in failed else each]
    ]
    return [job, held, *pods]


def outsider(on, cpu=8):
    return pod(f"on-{on}", "other", on=on, cpu=cpu)
