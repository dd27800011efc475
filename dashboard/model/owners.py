"""The objects that people submit. Each says which pods it wants, so that no rule needs to know its kind."""

import re
from datetime import datetime
from typing import ClassVar

from msgspec import Struct

from dashboard.model.disruption import JobSetFailurePolicy, PodFailurePolicy
from dashboard.model.meta import Object, Record, Status, Time
from dashboard.model.pod import PodTemplate
from dashboard.model.quantity import Quantities

_ENDINGS = ("Complete", "Completed", "Succeeded", "Failed", "SuccessCriteriaMet", "FailureTarget")
"""The last two come while a Job still stops its pods."""


class Dependency(Record, frozen=True):
    """A role that must be Ready, or Complete, before the pods of another are created."""

    name: str = ""
    status: str = "Ready"


class Role(Struct, frozen=True, gc=False):
    """Pods of one template. `name` is that of Kueue's pod set; `path` is the JSON pointer to the template."""

    name: str
    count: int
    template: PodTemplate
    path: str
    after: tuple[Dependency, ...] = ()
    fewest: int | None = None
    """How many pods it can run with, where it is elastic."""


class Deadline(Struct, frozen=True, gc=False):
    """An owner's `activeDeadlineSeconds`. Its controller counts them anew each time that the owner is resumed."""

    seconds: int
    since: datetime | None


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
        return any(c.status == "True" and c.type in _ENDINGS for c in self.conditions)

    @property
    def ended_at(self) -> datetime | None:
        times = (c.last_transition_time for c in self.conditions if c.status == "True" and c.type in _ENDINGS)
        return max(filter(None, times), default=None)

    @property
    def deadline(self) -> Deadline | None:
        """After which its controller fails it and stops all its pods."""
        return None

    @property
    def _resumed_at(self) -> datetime | None:
        """For a kind whose status has no start time."""
        resumed = (c.last_transition_time for c in self.conditions if c.type == "Suspended" and c.status == "False")
        return next(resumed, self.created)


def _deadline(seconds: int | None, since: datetime | None) -> Deadline | None:
    return None if seconds is None else Deadline(seconds, since)


class JobSpec(Record, frozen=True):
    suspend: bool = False
    parallelism: int = 1
    completions: int | None = None
    template: PodTemplate = PodTemplate()
    backoff_limit: int | None = None
    """The API server fills it in, so it is None only in a manifest or in a snapshot of an earlier release."""
    backoff_limit_per_index: int | None = None
    pod_failure_policy: PodFailurePolicy = PodFailurePolicy()
    active_deadline_seconds: int | None = None
    managed_by: str = ""

    @property
    def pod_count(self) -> int:
        return self.parallelism if self.completions is None else min(self.parallelism, self.completions)


class StartedStatus(Status, frozen=True):
    start_time: Time | None = None


class JobStatus(StartedStatus, frozen=True):
    active: int = 0
    ready: int | None = None
    succeeded: int = 0
    failed: int = 0
    failed_indexes: str = ""

    @property
    def given_up(self) -> int:
        """How many indexes have failed for good. They are written as in `1,3-5`."""
        spans = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", self.failed_indexes)
        return sum(int(last or first) - int(first) + 1 for first, last in spans)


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

    @property
    def deadline(self) -> Deadline | None:
        """Mirrors Kubernetes v1.34 `pastActiveDeadline`."""
        return _deadline(self.spec.active_deadline_seconds, self.status.start_time)

    def completions_left(self, succeeded: int) -> int:
        """Mirrors Kubernetes v1.34 `manageJob`: without `completions`, no pod is created after the first success."""
        if self.status.is_true("Complete") or self.status.is_true("SuccessCriteriaMet"):
            return 0
        if self.spec.completions is None:
            return 0 if succeeded else self.spec.parallelism
        return max(self.spec.completions - succeeded - self.status.given_up, 0)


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


class StatefulSetSpec(ReplicaSpec, frozen=True):
    pod_management_policy: str = "OrderedReady"


class StatefulSet(Replicated, frozen=True):
    KIND, PLURAL = "StatefulSet", "statefulsets"

    spec: StatefulSetSpec = StatefulSetSpec()

    @property
    def in_order(self) -> bool:
        """Whether each pod is created only once those before it are Ready."""
        return self.spec.pod_management_policy != "Parallel"


class JobTemplate(Record, frozen=True):
    spec: JobSpec = JobSpec()


class ReplicatedJob(Record, frozen=True):
    name: str = ""
    replicas: int = 1
    template: JobTemplate = JobTemplate()
    depends_on: tuple[Dependency, ...] = ()


class StartupPolicy(Record, frozen=True):
    startup_policy_order: str = "AnyOrder"


class JobSetSpec(Record, frozen=True):
    suspend: bool = False
    replicated_jobs: tuple[ReplicatedJob, ...] = ()
    startup_policy: StartupPolicy = StartupPolicy()
    failure_policy: JobSetFailurePolicy = JobSetFailurePolicy()


class JobSetStatus(Status, frozen=True):
    restarts_count_towards_max: int = 0


class JobSet(Owner, frozen=True):
    GROUP, KIND, PLURAL = "jobset.x-k8s.io", "JobSet", "jobsets"

    spec: JobSetSpec = JobSetSpec()
    status: JobSetStatus = JobSetStatus()

    @property
    def roles(self) -> tuple[Role, ...]:
        jobs, in_order = self.spec.replicated_jobs, self.spec.startup_policy.startup_policy_order == "InOrder"
        return tuple(
            Role(
                job.name,
                job.replicas * job.template.spec.pod_count,
                job.template.spec.template,
                f"/spec/replicatedJobs/{i}/template/spec/template",
                tuple(Dependency(earlier.name) for earlier in jobs[:i]) if in_order else job.depends_on,
            )
            for i, job in enumerate(jobs)
        )

    @property
    def suspended(self) -> bool:
        return self.spec.suspend

    @property
    def deadline(self) -> Deadline | None:
        """It has none of its own, but fails with the first of its Jobs unless it may restart them."""
        policy, seconds = (
            self.spec.failure_policy,
            [job.template.spec.active_deadline_seconds for job in self.spec.replicated_jobs],
        )
        restarts = policy.rules or self.status.restarts_count_towards_max < policy.max_restarts
        if restarts or None in seconds or any(role.after for role in self.roles):
            return None
        return _deadline(min(filter(None, seconds), default=None), self._resumed_at)


class Suspendable(Record, frozen=True):
    suspend: bool = False


class TimeLimited(Suspendable, frozen=True):
    active_deadline_seconds: int | None = None


class TrainJob(Owner, frozen=True):
    """Its templates are in a runtime object, so its pods are known from its Workload or its JobSet."""

    GROUP, KIND, PLURAL = "trainer.kubeflow.org", "TrainJob", "trainjobs"

    spec: TimeLimited = TimeLimited()
    status: Status = Status()

    @property
    def suspended(self) -> bool:
        return self.spec.suspend

    @property
    def deadline(self) -> Deadline | None:
        return _deadline(self.spec.active_deadline_seconds, self._resumed_at)


class SchedulingPolicy(Record, frozen=True):
    """What Kubeflow's operators write into the job's PodGroup."""

    queue: str = ""
    min_available: int | None = None
    min_resources: Quantities | None = None
    schedule_timeout_seconds: int | None = None


class RunPolicy(TimeLimited, frozen=True):
    scheduling_policy: SchedulingPolicy | None = None


class ElasticPolicy(Record, frozen=True):
    min_replicas: int | None = None


class KubeflowSpec(Record, frozen=True):
    run_policy: RunPolicy = RunPolicy()
    mpi_replica_specs: dict[str, ReplicaSpec] = {}
    pytorch_replica_specs: dict[str, ReplicaSpec] = {}
    tf_replica_specs: dict[str, ReplicaSpec] = {}
    xgb_replica_specs: dict[str, ReplicaSpec] = {}
    paddle_replica_specs: dict[str, ReplicaSpec] = {}
    jax_replica_specs: dict[str, ReplicaSpec] = {}
    launcher_creation_policy: str = "AtStartup"
    elastic_policy: ElasticPolicy = ElasticPolicy()


class KubeflowJob(Owner, frozen=True):
    GROUP = "kubeflow.org"
    FRAMEWORK: ClassVar[str]
    """What the name of its field of replica specs begins with."""

    spec: KubeflowSpec = KubeflowSpec()
    status: StartedStatus = StartedStatus()

    @property
    def roles(self) -> tuple[Role, ...]:
        specs: dict[str, ReplicaSpec] = getattr(self.spec, f"{self.FRAMEWORK}_replica_specs")
        launcher_waits = self.spec.launcher_creation_policy == "WaitForWorkersReady" and "Worker" in specs
        return tuple(
            Role(
                name.lower(),
                spec.replicas,
                spec.template,
                f"/spec/{self.FRAMEWORK}ReplicaSpecs/{name}/template",
                (Dependency("worker"),) if launcher_waits and name == "Launcher" else (),
                self.spec.elastic_policy.min_replicas if name == "Worker" else None,
            )
            for name, spec in sorted(specs.items())
        )

    @property
    def suspended(self) -> bool:
        return self.spec.run_policy.suspend

    @property
    def deadline(self) -> Deadline | None:
        return _deadline(self.spec.run_policy.active_deadline_seconds, self.status.start_time)


class MPIJob(KubeflowJob, frozen=True):
    KIND, PLURAL, FRAMEWORK = "MPIJob", "mpijobs", "mpi"


class PyTorchJob(KubeflowJob, frozen=True):
    KIND, PLURAL, FRAMEWORK = "PyTorchJob", "pytorchjobs", "pytorch"


class TFJob(KubeflowJob, frozen=True):
    KIND, PLURAL, FRAMEWORK = "TFJob", "tfjobs", "tf"


class XGBoostJob(KubeflowJob, frozen=True):
    KIND, PLURAL, FRAMEWORK = "XGBoostJob", "xgboostjobs", "xgb"


class PaddleJob(KubeflowJob, frozen=True):
    KIND, PLURAL, FRAMEWORK = "PaddleJob", "paddlejobs", "paddle"


class JAXJob(KubeflowJob, frozen=True):
    KIND, PLURAL, FRAMEWORK = "JAXJob", "jaxjobs", "jax"


class RayGroup(ReplicaSpec, frozen=True):
    group_name: str = ""
    num_of_hosts: int = 1
    min_replicas: int = 0
    max_replicas: int = 2**31 - 1
    suspend: bool = False

    @property
    def pod_count(self) -> int:
        """Mirrors KubeRay v1.7.0 `GetWorkerGroupDesiredReplicas`."""
        replicas = self.min_replicas if self.replicas < self.min_replicas else min(self.replicas, self.max_replicas)
        return 0 if self.suspend else replicas * self.num_of_hosts


class RayClusterSpec(Record, frozen=True):
    suspend: bool = False
    head_group_spec: RayGroup | None = None
    worker_group_specs: tuple[RayGroup, ...] = ()

    def roles(self, path: str) -> tuple[Role, ...]:
        if self.head_group_spec is None:
            return ()
        workers = (
            Role(g.group_name, g.pod_count, g.template, f"{path}/workerGroupSpecs/{i}/template")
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


class RayJobSpec(TimeLimited, frozen=True):
    ray_cluster_spec: RayClusterSpec = RayClusterSpec()
    submission_mode: str = "K8sJobMode"
    submitter_pod_template: PodTemplate | None = None
    shutdown_after_job_finishes: bool = False
    ttl_seconds_after_finished: int = 0


class RayJobStatus(Record, frozen=True):
    ray_cluster_name: str = ""
    job_deployment_status: str = ""
    start_time: Time | None = None
    end_time: Time | None = None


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
        return self.status.job_deployment_status in ("Complete", "Failed", "ValidationFailed")

    @property
    def ended_at(self) -> datetime | None:
        return self.status.end_time

    @property
    def deadline(self) -> Deadline | None:
        """Its pods are those of its RayCluster, which goes only if it is shut down, and then after a delay."""
        spec = self.spec
        if spec.active_deadline_seconds is None or not spec.shutdown_after_job_finishes:
            return None
        return Deadline(spec.active_deadline_seconds + spec.ttl_seconds_after_finished, self.status.start_time)


class ApplicationState(Record, frozen=True):
    state: str = ""


class SparkStatus(Record, frozen=True):
    application_state: ApplicationState = ApplicationState()
    termination_time: Time | None = None


class SparkApplication(Owner, frozen=True):
    """It has no templates. Its operator creates the driver, and the driver creates executors as it needs them."""

    GROUP, KIND, PLURAL = "sparkoperator.k8s.io", "SparkApplication", "sparkapplications"

    spec: Suspendable = Suspendable()
    status: SparkStatus = SparkStatus()

    @property
    def suspended(self) -> bool:
        return self.spec.suspend

    @property
    def ended(self) -> bool:
        return self.status.application_state.state in ("COMPLETED", "FAILED")

    @property
    def ended_at(self) -> datetime | None:
        return self.status.termination_time


class LeaderWorkerTemplate(Record, frozen=True):
    size: int = 1
    leader_template: PodTemplate | None = None
    worker_template: PodTemplate = PodTemplate()


class LeaderWorkerSetSpec(Record, frozen=True):
    replicas: int = 1
    leader_worker_template: LeaderWorkerTemplate = LeaderWorkerTemplate()
    startup_policy: str = "LeaderCreated"


class LeaderWorkerSet(Owner, frozen=True):
    """Each of its groups has a Workload, which holds the templates."""

    GROUP, KIND, PLURAL = "leaderworkerset.x-k8s.io", "LeaderWorkerSet", "leaderworkersets"

    spec: LeaderWorkerSetSpec = LeaderWorkerSetSpec()
