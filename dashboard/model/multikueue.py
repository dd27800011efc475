"""MultiKueue's kinds. A cluster's `spec` says where its credentials are, so it is not kept, and no Secret is read."""

from dashboard.model.kueue import KueueObject
from dashboard.model.meta import Record, Status


class MultiKueueConfigSpec(Record, frozen=True):
    clusters: tuple[str, ...] = ()


class MultiKueueConfig(KueueObject, frozen=True):
    KIND, PLURAL = "MultiKueueConfig", "multikueueconfigs"

    spec: MultiKueueConfigSpec = MultiKueueConfigSpec()


class MultiKueueCluster(KueueObject, frozen=True):
    KIND, PLURAL = "MultiKueueCluster", "multikueueclusters"

    status: Status = Status()
