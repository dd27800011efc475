"""Every scheduler, in the order in which they are asked whether they hold a job."""

from dashboard.diagnosis.schedulers.kai.scheduler import KAI
from dashboard.diagnosis.schedulers.kube.scheduler import KUBE
from dashboard.diagnosis.schedulers.kueue.multikueue.scheduler import MULTI_KUEUE
from dashboard.diagnosis.schedulers.kueue.scheduler import KUEUE
from dashboard.diagnosis.schedulers.volcano.scheduler import VOLCANO

SCHEDULERS = (MULTI_KUEUE, KUEUE, VOLCANO, KAI, KUBE)
"""kube-scheduler comes last, because it stands in for any `schedulerName` that is not modelled."""
