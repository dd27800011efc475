"""An elastic job that grows. Its new Workload replaces the admitted one, and needs only the difference."""

from msgspec.structs import replace

from dashboard.diagnosis.index import Index
from dashboard.model.kueue import PodSetAssignment, Workload
from dashboard.quota.kueue.applicant import Applicant, Ask
from dashboard.quota.kueue.usage import charge_of


def replaced_slice(index: Index, workload: Workload) -> Workload | None:
    """The slice on which the job runs meanwhile, if that is at hand and holds quota."""
    if not workload.replaces:
        return None
    old = index.snapshot.get(Workload, workload.replaces.rpartition("/")[2], workload.namespace)
    return old if old and old.reserved else None


def as_growth(index: Index, workload: Workload, whole: Applicant) -> Applicant:
    """Mirrors Kueue v0.19.2 `findFlavorForPodSets`: only the added pods, and only on the flavors that it has."""
    old = replaced_slice(index, workload)
    if old is None or old.status.admission is None:
        return whole
    held = {each.name: each for each in old.status.admission.pod_set_assignments}
    asks = tuple(_added(ask, held.get(ask.name)) for ask in whole.asks)
    return replace(whole, asks=asks, held=tuple(charge_of(old).items()))


def _added(ask: Ask, held: PodSetAssignment | None) -> Ask:
    if held is None:
        return ask
    count, flavors = max(ask.count - (held.count or 0), 0), held.flavors.values()
    wants = (
        replace(want, flavors=tuple(f for f in want.flavors if f in flavors) or want.flavors) for want in ask.wants
    )
    return replace(ask, count=count, min_count=count, wants=tuple(wants))
