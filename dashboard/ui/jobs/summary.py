"""A pending job as Markdown for an incident channel. Whatever came from the cluster is in code, where it is inert."""

from collections.abc import Sequence

from dashboard.model.words import duration, listed
from dashboard.queries.answer import Answer
from dashboard.queries.others import of_others
from dashboard.queries.start_view import StartView
from dashboard.queries.verdicts import OUTLOOK_MEANS, FixView, VerdictView
from dashboard.ui.text import fenced, literal
from dashboard.ui.widgets import timestamp


def incident_summary(
    answer: Answer, verdict: VerdictView, start: StartView | None, fixes: Sequence[FixView], address: str
) -> str:
    cause = verdict.cause
    wait = f" for {duration(answer.taken_at - verdict.since)}" if verdict.since else ""
    queue = f" in queue {literal(verdict.queue)}" if verdict.queue else ""
    blockers = [literal(blocker.title) for blocker in cause.blocker_details[:3]]
    rest = cause.blocker_count - len(blockers) - (cause.others.count if cause.others else 0)
    blockers += [of_others(cause.others.count)] if cause.others else []
    blockers += [f"{rest:,} more"] if rest > 0 else []
    origin = "a past moment" if answer.source.past else answer.source.origin
    blocks = [
        f"**{verdict.outlook.capitalize()}:** {literal(verdict.title)} has been pending{wait}{queue}. "
        f"{OUTLOOK_MEANS[verdict.outlook]}.",
        f"**Cause:** {cause.title} (`{cause.code}`)\n{fenced(cause.summary)}",
        f"**In its way:** {listed(blockers, 5)}" if blockers else "",
        *(f"**After that:** {later.title}\n{fenced(later.summary)}" for later in verdict.also),
        f"**When it will start**\n{fenced(start.summary)}\n{start.assumes}" if start and start.assumes else "",
        *(_fix(fix) for fix in fixes[:1]),
        f"From {literal(answer.source.name)} ({origin}) at {timestamp(answer.taken_at)}.",
        address,
    ]
    return "\n\n".join(filter(None, blocks))


def _fix(fix: FixView) -> str:
    parts = [f"**Fix** ({'checked by replay' if fix.checked else 'not checked'})", fenced(fix.summary)]
    evicted = [literal(job.title) for job in fix.evicted_jobs]
    evicted = [of_others(fix.others_evicted), *evicted] if fix.others_evicted else evicted
    parts += [f"It evicts {listed(evicted)}."] if evicted else []
    parts += [fenced("\n".join(fix.script))] if fix.commands else []
    return "\n".join(parts)
