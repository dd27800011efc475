"""`queuelens whatif`: what would change if these manifests were applied."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

import click

from dashboard.cli.failing import findings_fail, jobs_fail
from dashboard.cli.options import SourceChoice, fail_on_option, namespace_option, source_options
from dashboard.cli.output import finding_json, print_json, quota_json, verdict_json, volcano_queue_json
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.verdict import Outlook, Unchecked
from dashboard.model.codec import Json
from dashboard.model.meta import Object
from dashboard.model.snapshot import Origin, Snapshot, Source
from dashboard.model.words import listed
from dashboard.sources.file_coverage import infer_snapshot
from dashboard.sources.files import Manifest, read_manifests
from dashboard.whatif.compare import Change, WhatIf, what_if
from dashboard.whatif.edit import EditError
from dashboard.whatif.manifests import apply_manifests, as_whole_configuration
from dashboard.whatif.submission import is_new

T = TypeVar("T")


@click.command("whatif")
@click.option("-f", "--filename", "files", metavar="PATH", multiple=True, required=True, help="Manifests to apply.")
@click.option("--base", metavar="PATH", multiple=True, help="The manifests before the change; those gone are deleted.")
@source_options
@namespace_option
@click.option(
    "-o",
    "--output",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    help="Text for people, JSON for programs, Markdown for a pull request.",
)
@fail_on_option
def command(
    files: tuple[str, ...],
    base: tuple[str, ...],
    source: SourceChoice,
    namespace: str | None,
    output: str,
    fail_on: tuple[str, ...],
) -> None:
    """Say what applying manifests would change. Nothing is applied.

    With --base and no cluster, the base stands in for the cluster. --fail-on counts only new problems.
    """
    if (*files, *base, *source.paths).count("-") > 1:
        raise click.UsageError("Only one of -f, --base and --from can be standard input.")
    manifests, earlier = read_manifests(files), _records(read_manifests(base))
    records = _records(manifests)
    if not manifests and not base:
        raise click.UsageError(f"There are no Kubernetes objects in {listed(files)}.")
    if base and _is_without_a_cluster(source, base):
        snapshot = as_whole_configuration(_snapshot_of(earlier, base), records)
    else:
        snapshot = source.read(namespace)
    report = analyse(snapshot)
    try:
        result = _shown(what_if(report, apply_manifests(report, records, earlier)), namespace, manifests)
    except EditError as error:
        raise click.UsageError(str(error)) from error
    if output == "json":
        _print_json(result)
    else:
        from dashboard.cli.whatif_text import print_markdown, print_text

        (print_markdown if output == "markdown" else print_text)(result)
    if _fails(fail_on, result):
        raise SystemExit(1)


def _records(manifests: Sequence[Manifest]) -> list[Object]:
    return [manifest.record for manifest in manifests if manifest.record]


def _is_without_a_cluster(source: SourceChoice, base: tuple[str, ...]) -> bool:
    if not source.live or source.kubeconfig or source.context:
        return source.paths == base
    from dashboard.sources.cluster import cluster_configured

    return not cluster_configured(None, None)


def _snapshot_of(records: Sequence[Object], paths: Sequence[str]) -> Snapshot:
    kinds = [record.KIND for record in records]
    return infer_snapshot(records, Source(Origin.FILES, ", ".join(paths), {k: kinds.count(k) for k in set(kinds)}))


def _shown(result: WhatIf, namespace: str | None, manifests: Sequence[Manifest]) -> WhatIf:
    skipped = sorted({str(manifest.document["kind"]) for manifest in manifests if manifest.record is None})
    if skipped:
        gap = Unchecked(f"the manifests of kind {listed(skipped, 8)}, which queuelens does not read")
        result = replace(result, unchecked=(gap, *result.unchecked))
    if namespace is None:
        return result
    # Whom a change evicts is shown whatever their namespace.
    return replace(
        result,
        starts=tuple(job for job in result.starts if job.namespace == namespace),
        admits=tuple(job for job in result.admits if job.namespace == namespace),
        jobs=tuple(change for change in result.jobs if change.latest.job.namespace == namespace),
        findings=tuple(change for change in result.findings if change.latest.subject.namespace in ("", namespace)),
    )


def _fails(fail_on: Collection[str], result: WhatIf) -> bool:
    worse = (
        after
        for before, after in ((change.before, change.after) for change in result.jobs)
        if after and (before is None or (after.outlook is Outlook.STUCK and before.outlook is not Outlook.STUCK))
    )
    new = (change.after for change in result.findings if change.after and change.before is None)
    return jobs_fail(fail_on, worse) or findings_fail(fail_on, new)


def _print_json(result: WhatIf) -> None:
    print_json(
        result.before.snapshot,
        result.unchecked,
        starts=[job.ref for job in result.starts],
        admits=[job.ref for job in result.admits],
        evicts=[job.ref for job in result.evicts],
        jobs=_pairs(result.jobs, _job_json),
        quotas=_pairs(result.quotas, quota_json),
        volcanoQueues=_pairs(result.volcano_queues, volcano_queue_json),
        findings=_pairs(result.findings, finding_json),
    )


def _job_json(verdict: Verdict) -> Json:
    """A new Pod goes by its own name, as in `starts`, and not only by that of an object that the replay made up."""
    job, entry = verdict.job, verdict_json(verdict)
    if not job.owners and job.pods and is_new(job.pods[0]):
        entry["refs"] = list(dict.fromkeys((job.pods[0].ref, *job.refs)))
    return entry


def _pairs(changes: Sequence[Change[T]], form: Callable[[T], Json]) -> list[Json]:
    return [{"before": c.before and form(c.before), "after": c.after and form(c.after)} for c in changes]
