"""Every kind that queuelens reads. Sources, RBAC and the snapshot format all follow this one list."""

from functools import lru_cache

from dashboard.model import autoscaling, core, devices, disruption, groups, kai, kueue, numa, owners, pod, volcano
from dashboard.model.meta import Object
from dashboard.model.multikueue import MultiKueueCluster, MultiKueueConfig

KINDS: tuple[type[Object], ...] = (
    core.Namespace,
    core.Node,
    pod.Pod,
    core.Event,
    core.Lease,
    core.ConfigMap,
    core.LimitRange,
    core.ResourceQuota,
    core.PersistentVolumeClaim,
    core.PersistentVolume,
    core.StorageClass,
    core.PriorityClass,
    core.RuntimeClass,
    disruption.PodDisruptionBudget,
    *devices.DEVICE_KINDS,
    owners.BatchJob,
    owners.Deployment,
    owners.ReplicaSet,
    owners.StatefulSet,
    owners.JobSet,
    owners.TrainJob,
    owners.MPIJob,
    owners.PyTorchJob,
    owners.TFJob,
    owners.XGBoostJob,
    owners.PaddleJob,
    owners.JAXJob,
    owners.SparkApplication,
    owners.RayJob,
    owners.RayCluster,
    owners.LeaderWorkerSet,
    kueue.ResourceFlavor,
    kueue.ClusterQueue,
    kueue.Cohort,
    kueue.LocalQueue,
    kueue.AdmissionCheck,
    kueue.Topology,
    kueue.WorkloadPriorityClass,
    kueue.Workload,
    MultiKueueConfig,
    MultiKueueCluster,
    volcano.VolcanoJob,
    volcano.VolcanoPodGroup,
    volcano.VolcanoQueue,
    volcano.Numatopology,
    volcano.HyperNode,
    groups.PluginsPodGroup,
    groups.SigsPodGroup,
    groups.ElasticQuota,
    kai.KaiPodGroup,
    kai.KaiQueue,
    groups.NativePodGroup,
    groups.NativeWorkload,
    numa.NodeResourceTopology,
    autoscaling.NodePool,
    autoscaling.NodeClaim,
    autoscaling.ProvisioningRequest,
    autoscaling.ProvisioningRequestConfig,
)

_BY_NAME = {(kind.GROUP, kind.KIND): kind for kind in KINDS}


@lru_cache(maxsize=1024)
def kind_of(api_version: str, kind: str) -> type[Object] | None:
    """By API group and kind, never by name alone: `Job`, `Queue`, `PodGroup` and `Workload` all clash."""
    return _BY_NAME.get((api_version.rpartition("/")[0], kind))


def resource_name(kind: type[Object]) -> str:
    """Unique, and what kubectl and RBAC call it: `pods`, `workloads.kueue.x-k8s.io`."""
    return f"{kind.PLURAL}.{kind.GROUP}" if kind.GROUP else kind.PLURAL
