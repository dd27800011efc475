"""A pending job as Markdown for an incident channel. Whatever came from the cluster is in code, where it is inert."""

from collections.abc import Sequence

from dashboard.diagnosis.catalogue import CAUSES
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.lifecycle import OUTLOOK_MEANS, waited
from dashboard.model.snapshot import Snapshot
from dashboard.model.words import listed
from dashboard.ui.text import fenced, literal
from dashboard.ui.widgets import timestamp
from dashboard.whatif.fixes.fix import Fix


def incident_summary(snapshot: Snapshot, verdict: Verdict, fixes: Sequence[Fix], address: str) -> str:
    cause = verdict.cause
    wait = f" for {waited(snapshot, verdict.since)}" if verdict.since else ""
    queue = f" in queue {literal(verdict.queue)}" if verdict.queue else ""
    blockers = [literal(blocker.job.title) for blocker in cause.blockers.largest[:3]]
    blockers += [f"{rest:,} more"] if (rest := cause.blockers.count - len(blockers)) > 0 else []
    blocks = [
        f"**{verdict.outlook.capitalize()}:** {literal(verdict.job.title)} has been pending{wait}{queue}. "
        f"{OUTLOOK_MEANS[verdict.outlook]}.",
        f"**Cause:** {CAUSES[cause.code].title} (`{cause.code}`)\n{fenced(cause.summary)}",
        f"**In its way:** {listed(blockers, 4)}" if blockers else "",
        *(f"**After that:** {CAUSES[later.code].title}\n{fenced(later.summary)}" for later in verdict.also),
        *(_fix(fix) for fix in fixes[:1]),
        f"From {snapshot.source.origin} {literal(snapshot.source.name)} at {timestamp(snapshot.now)}.",
        address,
    ]
    return "\n\n".join(filter(None, blocks))


def _fix(fix: Fix) -> str:
    parts = [f"**Fix** ({'checked by replay' if fix.checked else 'not checked'})", fenced(fix.summary)]
    parts += [f"It evicts {listed([literal(job.title) for job in fix.evicts])}."] if fix.evicts else []
    parts += [fenced("\n".join(fix.script))] if fix.commands else []
    return "\n".join(parts)
