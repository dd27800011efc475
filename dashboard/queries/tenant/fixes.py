"""A fix for a tenant: one that it can make itself, or a request to the platform team."""

from collections.abc import Callable
from datetime import UTC

from msgspec.structs import replace

from dashboard.diagnosis.codes import Party
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.model.codec import to_builtins
from dashboard.model.core import LimitRange, ResourceQuota
from dashboard.model.groups import ElasticQuota
from dashboard.model.kueue import LocalQueue
from dashboard.model.sentence import joined, say
from dashboard.queries.others import count_others, of_others
from dashboard.queries.scope import Scope
from dashboard.queries.tenant.questions import refusal
from dashboard.queries.verdicts import FixView
from dashboard.whatif.edit import Create, Patch
from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.link import from_token

_SET_BY_THE_PLATFORM = (ResourceQuota, LimitRange, ElasticQuota, LocalQueue)
"""These are in a tenant's namespace, but they are the limits on it, and no stock role lets it write them."""
_NO_COMMANDS = "Its commands are not shown, because they name what is not in your namespaces."


def for_a_tenant(report: Report, scope: Scope, verdict: Verdict, fix: Fix, view: FixView) -> FixView:
    """Returns the view with what it does to other tenants, and with a request if the tenant cannot make the fix."""
    evicted, started = count_others(scope, fix.evicts), count_others(scope, fix.starts)
    effects = [f"It {verb} {of_others(n)}." for verb, n in (("evicts", evicted), ("also starts", started)) if n]
    view = replace(view, notes=(*effects, *view.notes), others_evicted=evicted)
    if _can_make(report, scope, verdict, fix):
        return view
    job, snapshot = verdict.job, report.snapshot
    queue = f" in queue {verdict.queue}" if verdict.queue else ""
    since = f" since {verdict.since.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if verdict.since else ""
    cluster = f", on cluster {snapshot.source.context}" if snapshot.source.context else ""
    proof = "In a replay, this change starts the job." if fix.checked else "No replay has shown that this works."
    lines = [
        f"Our job {job.title} has been pending{queue}{since}{cluster}.",
        say("Cause: ", verdict.cause.summary, f" ({verdict.cause.code})"),
        say("Could you do this? ", fix.summary),
        joined(" ", [proof, *view.remarks]),
        f"For the whole picture: queuelens why {job.ref}",
    ]
    return replace(view, request=joined("\n", lines))


def without_what_names_others(scope: Scope, fix: FixView, names_others: Callable[[object], bool]) -> FixView:
    """A command with a gap in it could still be run, so all of them go. A link's token is read, as it is packed."""
    edit = from_token(fix.edit) if fix.edit else None
    if edit:
        written = [to_builtins(each.obj) for each in edit.operations if isinstance(each, Create)]
        patches = [each.json_patch for each in edit.operations if isinstance(each, Patch)]
        if refusal(scope, edit) or names_others((written, patches)):
            fix = replace(fix, edit=None)
    lines = fix.commands, fix.patches, fix.manifests, fix.diff
    if names_others(lines) or "namespaceSelector" in "".join((*fix.commands, fix.diff or "")):
        notes = (*fix.remarks, _NO_COMMANDS)
        return replace(fix, commands=(), patches=(), manifests=(), diff=None, notes=notes, cluster_note=None, edit=None)
    return fix


def _can_make(report: Report, scope: Scope, verdict: Verdict, fix: Fix) -> bool:
    if targets := fix.edit.targets:
        return all(
            each.namespace and scope.sees(each.namespace) and each.kind not in _SET_BY_THE_PLATFORM for each in targets
        )
    return fix.summary.startswith("Wait") or responsibility(report, verdict).party is Party.TENANT
