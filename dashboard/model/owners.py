"""The objects that people submit. Each says which pods it wants, so that no rule needs to know its kind."""

from msgspec import Struct

from dashboard.model.disruption import JobSetFailurePolicy, PodFailurePolicy
from dashboard.model.meta import Object, Record, Status
from dashboard.model.pod import PodTemplate
from dashboard.model.quantity import Quantities


class Role(Struct, frozen=True, gc=False):
    """Pods of one template. `name` is that of Kueue's pod set; `path` is the JSON pointer to the template."""

    name: str
    count: int
    template: PodTemplate
    path: str


class Owner(Object, frozen=True):
    @property
    def roles(self) -> tuple[Role, ...]:
        """Empty where the templates are not in the object."""
        return ()

    @property
    def suspended(self) -> bool:
        return False

    @property
    def ended(self) -> bool:
        return any(
            c.status == "True" and c.type in ("Complete", "Completed", "Succeeded", "Failed") for c in self.conditions
        )


class JobSpec(Record, frozen=True):
    suspend: bool = False
    parallelism: int = 1
    completions: int | None = None
    template: PodTemplate = PodTemplate()
    backoff_limit: int | None = None
    """The API server fills it in, so it is None only in a manifest or in a snapshot of an earlier release."""
    backoff_limit_per_index: int | None = None
    pod_failure_policy: PodFailurePolicy = PodFailurePolicy()

    @property
    def pod_count(self) -> int:
        return self.parallelism if self.completions is None else min(self.parallelism, self.completions)


class JobStatus(Status, frozen=True):
    active: int = 0
    ready: int | None = None
    succeeded: int = 0
    failed: int = 0


class BatchJob(Owner, frozen=True):
    GROUP, KIND, PLURAL = "batch", "Job", "jobs"

    spec: JobSpec = JobSpec()
    status: JobStatus = JobStatus()

    @property
    def roles(self) -> tuple[Role, ...]:
        return (Role("main", self.spec.pod_count, self.spec.template, "/spec/template"),)

    @property
    def suspended(self) -> bool:
        return self.spec.suspend


class ReplicaSpec(Record, frozen=True):
    replicas: int = 1
    template: PodTemplate = PodTemplate()


class ReplicaStatus(Record, frozen=True):
    replicas: int = 0
    ready_replicas: int = 0


class Replicated(Owner, frozen=True):
    GROUP = "apps"

    spec: ReplicaSpec = ReplicaSpec()
    status: ReplicaStatus = ReplicaStatus()

    @property
    def roles(self) -> tuple[Role, ...]:
        return (Role("main", self.spec.replicas, self.spec.template, "/spec/template"),)


class Deployment(Replicated, frozen=True):
    KIND, PLURAL = "Deployment", "deployments"


class ReplicaSet(Replicated, frozen=True):
    KIND, PLURAL = "ReplicaSet", "replicasets"


class StatefulSet(Replicated, frozen=True):
    KIND, PLURAL = "StatefulSet", "statefulsets"


class JobTemplate(Record, frozen=True):
    spec: JobSpec = JobSpec()


class ReplicatedJob(Record, frozen=True):
    name: str = ""
    replicas: int = 1
    template: JobTemplate = JobTemplate()


class JobSetSpec(Record, frozen=True):
    suspend: bool = False
    replicated_jobs: tuple[ReplicatedJob, ...] = ()
    failure_policy: JobSetFailurePolicy = JobSetFailurePolicy()


class JobSetStatus(Status, frozen=True):
    restarts_count_towards_max: int = 0


class JobSet(Owner, frozen=True):
    GROUP, KIND, PLURAL = "jobset.x-k8s.io", "JobSet", "jobsets"

    spec: JobSetSpec = JobSetSpec()
    status: JobSetStatus = JobSetStatus()

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(
            Role(
                job.name,
                job.replicas * job.template.spec.pod_count,
                job.template.spec.template,
                f"/spec/replicatedJobs/{i}/template/spec/template",
            )
            for i, job in enumerate(self.spec.replicated_jobs)
        )

    @property
    def suspended(self) -> bool:
        return self.spec.suspend


class Suspendable(Record, frozen=True):
    suspend: bool = False


class TrainJob(Owner, frozen=True):
    """Its templates are in a runtime object, so its pods are known from its Workload or its JobSet."""

    GROUP, KIND, PLURAL = "trainer.kubeflow.org", "TrainJob", "trainjobs"

    spec: Suspendable = Suspendable()
    status: Status = Status()

    @property
    def suspended(self) -> bool:
        return self.spec.suspend


class SchedulingPolicy(Record, frozen=True):
    """What Kubeflow's operators write into the job's PodGroup."""

    queue: str = ""
    min_available: int | None = None
    min_resources: Quantities | None = None
    schedule_timeout_seconds: int | None = None


class RunPolicy(Suspendable, frozen=True):
    scheduling_policy: SchedulingPolicy | None = None


class KubeflowSpec(Record, frozen=True):
    run_policy: RunPolicy = RunPolicy()
    mpi_replica_specs: dict[str, ReplicaSpec] = {}
    pytorch_replica_specs: dict[str, ReplicaSpec] = {}


class KubeflowJob(Owner, frozen=True):
    GROUP = "kubeflow.org"

    spec: KubeflowSpec = KubeflowSpec()
    status: Status = Status()

    @property
    def roles(self) -> tuple[Role, ...]:
        fields = {
            "mpiReplicaSpecs": self.spec.mpi_replica_specs,
            "pytorchReplicaSpecs": self.spec.pytorch_replica_specs,
        }
        return tuple(
            Role(name.lower(), spec.replicas, spec.template, f"/spec/{field}/{name}/template")
            for field, specs in fields.items()
            for name, spec in sorted(specs.items())
        )

    @property
    def suspended(self) -> bool:
        return self.spec.run_policy.suspend


class MPIJob(KubeflowJob, frozen=True):
    KIND, PLURAL = "MPIJob", "mpijobs"


class PyTorchJob(KubeflowJob, frozen=True):
    KIND, PLURAL = "PyTorchJob", "pytorchjobs"


class RayGroup(ReplicaSpec, frozen=True):
    group_name: str = ""
    num_of_hosts: int = 1


class RayClusterSpec(Record, frozen=True):
    suspend: bool = False
    head_group_spec: RayGroup | None = None
    worker_group_specs: tuple[RayGroup, ...] = ()

    def roles(self, path: str) -> tuple[Role, ...]:
        if self.head_group_spec is None:
            return ()
        workers = (
            Role(g.group_name, g.replicas * g.num_of_hosts, g.template, f"{path}/workerGroupSpecs/{i}/template")
            for i, g in enumerate(self.worker_group_specs)
        )
        return (Role("head", 1, self.head_group_spec.template, f"{path}/headGroupSpec/template"), *workers)


class RayCluster(Owner, frozen=True):
    GROUP, KIND, PLURAL = "ray.io", "RayCluster", "rayclusters"

    spec: RayClusterSpec = RayClusterSpec()

    @property
    def roles(self) -> tuple[Role, ...]:
        return self.spec.roles("/spec")

    @property
    def suspended(self) -> bool:
        return self.spec.suspend


class RayJobSpec(Record, frozen=True):
    suspend: bool = False
    ray_cluster_spec: RayClusterSpec = RayClusterSpec()
    submission_mode: str = "K8sJobMode"
    submitter_pod_template: PodTemplate | None = None


class RayJobStatus(Record, frozen=True):
    ray_cluster_name: str = ""
    job_deployment_status: str = ""


class RayJob(Owner, frozen=True):
    GROUP, KIND, PLURAL = "ray.io", "RayJob", "rayjobs"

    spec: RayJobSpec = RayJobSpec()
    status: RayJobStatus = RayJobStatus()

    @property
    def roles(self) -> tuple[Role, ...]:
        return self.spec.ray_cluster_spec.roles("/spec/rayClusterSpec")

    @property
    def suspended(self) -> bool:
        return self.spec.suspend

    @property
    def ended(self) -> bool:
        return self.status.job_deployment_status in ("Complete", "Failed")


class LeaderWorkerTemplate(Record, frozen=True):
    size: int = 1
    leader_template: PodTemplate | None = None
    worker_template: PodTemplate = PodTemplate()


class LeaderWorkerSetSpec(Record, frozen=True):
    replicas: int = 1
    leader_worker_template: LeaderWorkerTemplate = LeaderWorkerTemplate()


class LeaderWorkerSet(Owner, frozen=True):
    """Each of its groups has a Workload, which holds the templates."""

    GROUP, KIND, PLURAL = "leaderworkerset.x-k8s.io", "LeaderWorkerSet", "leaderworkersets"

    spec: LeaderWorkerSetSpec = LeaderWorkerSetSpec()
