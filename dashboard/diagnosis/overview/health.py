"""Whether each scheduler is alive, by its own signs and by the verdicts of its jobs."""

from collections import Counter
from dataclasses import replace

from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.liveness import SchedulerHealth
from dashboard.diagnosis.report import Report
from dashboard.model.pod import DEFAULT_SCHEDULER


def scheduler_health(report: Report) -> list[SchedulerHealth]:
    """Of every scheduler that is installed or that a pending job names. Those that are down come first."""
    index = report.index
    pending = Counter(verdict.scheduler for verdict in report.verdicts)
    faults = {v.scheduler: v.cause.type for v in report.verdicts if v.cause.has(Trait.OUTAGE)}
    installed = {name: scheduler for scheduler in index.schedulers for name in scheduler.installed(index)}
    named = {v.scheduler: index.holder_of(v.job) for v in report.verdicts if v.scheduler not in installed}
    found = []
    for name, scheduler in (installed | named).items():
        health = scheduler.health(index, name)
        if name in faults and health.up is not False:
            # A name that only pods know may be a typing mistake, which is no outage.
            real = name in (*installed, DEFAULT_SCHEDULER)
            health = SchedulerHealth(name, False if real else None, faults[name].title)
        found.append(replace(health, pending=pending[name]))
    return sorted(found, key=lambda health: health.up is not False)
