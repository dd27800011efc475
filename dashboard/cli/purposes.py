"""Which answers each kind is read for, so that `doctor` can say what suffers without it."""

from dashboard.model import core, groups, kueue, numa, owners, pod, volcano
from dashboard.model.meta import Object

_OWNER = "jobs of this kind: their names, and what their missing pods would ask for"
_GANG = "gangs of this kind: whether they are pending, and why"

PURPOSES: dict[type[Object], str] = {
    core.Namespace: "whether a ClusterQueue accepts a job's namespace",
    core.Node: "whether pods fit on nodes, and quota against real capacity",
    pod.Pod: "pending pods, gang members, and the room left on nodes",
    core.Event: "what schedulers and autoscalers said",
    core.Lease: "whether Kueue or a scheduler has stopped",
    core.ConfigMap: "the schedulers' settings, in place of which the stock ones are assumed",
    core.LimitRange: "default requests, and requests that a namespace refuses",
    core.ResourceQuota: "pods that a namespace's quota keeps from being created",
    core.PersistentVolumeClaim: "pods that wait for a volume",
    core.PersistentVolume: "volumes that tie a pod to certain nodes",
    core.StorageClass: "whether an unbound claim holds a pod back",
    core.PriorityClass: "priorities, and jobs that name a missing class",
    core.RuntimeClass: "the overhead that is added to a pod's requests",
    owners.BatchJob: _OWNER,
    owners.Deployment: "the schedulers' versions and the names of their settings",
    owners.ReplicaSet: "which Deployment a pod belongs to",
    owners.StatefulSet: _OWNER,
    owners.JobSet: _OWNER,
    owners.TrainJob: _OWNER,
    owners.MPIJob: _OWNER,
    owners.PyTorchJob: _OWNER,
    owners.RayJob: _OWNER,
    owners.RayCluster: _OWNER,
    owners.LeaderWorkerSet: _OWNER,
    kueue.ResourceFlavor: "which flavors a job can use, and on which nodes",
    kueue.ClusterQueue: "all of Kueue's quota, and why a job waits for it",
    kueue.Cohort: "cohort trees, and what a queue can borrow",
    kueue.LocalQueue: "which ClusterQueue a job waits in",
    kueue.AdmissionCheck: "jobs and queues that an admission check holds",
    kueue.Topology: "Kueue's topology-aware placement",
    kueue.WorkloadPriorityClass: "jobs that name a missing Kueue priority class",
    kueue.Workload: "jobs that wait at Kueue, and who holds the quota",
    volcano.VolcanoJob: _OWNER,
    volcano.VolcanoPodGroup: "jobs that wait at Volcano, and its queues' use",
    volcano.VolcanoQueue: "Volcano's shares, and why a job waits for them",
    volcano.Numatopology: "Volcano's view of NUMA zones",
    volcano.HyperNode: "Volcano's network topology constraints",
    groups.PluginsPodGroup: _GANG,
    groups.SigsPodGroup: _GANG,
    groups.ElasticQuota: "pods that an ElasticQuota holds back",
    groups.KaiPodGroup: _GANG,
    groups.NativePodGroup: _GANG,
    groups.NativeWorkload: _GANG,
    numa.NodeResourceTopology: "NUMA zones, and whether pods fit in them",
}
