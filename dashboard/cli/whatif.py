"""`queuelens whatif`: what would change if these manifests were applied."""

from collections.abc import Collection, Sequence

import click
from msgspec.structs import replace

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.failing import findings_fail, severities
from dashboard.cli.options import SourceChoice, fail_on_option
from dashboard.model.meta import Object
from dashboard.model.snapshot import Origin, Snapshot, Source
from dashboard.model.words import listed
from dashboard.queries.answer import to_json
from dashboard.queries.engine import analyse
from dashboard.queries.gate import ask
from dashboard.queries.whatif import WhatIfAnswer, whatif
from dashboard.questions.whatif import WhatIf, records_of
from dashboard.sources.file_coverage import infer_snapshot
from dashboard.sources.files import read_manifests
from dashboard.whatif.manifests import as_whole_configuration


@question_command(WhatIf)
@click.option("-f", "--filename", "files", metavar="PATH", multiple=True, required=True, help="Manifests to apply.")
@click.option("--base", metavar="PATH", multiple=True, help="The manifests before the change; those gone are deleted.")
@source_or_server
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
    question: WhatIf,
    respondent: Respondent,
    output: str,
    fail_on: tuple[str, ...],
) -> None:
    """With --base and no cluster, the base stands in for the cluster.

    --fail-on counts only new problems: an evicted job is a warning, and one that is lost is an error.
    """
    source = respondent.source
    if (*files, *base, *source.paths).count("-") > 1:
        raise click.UsageError("Only one of -f, --base and --from can be standard input.")
    question = replace(question, manifests=read_manifests(files), base=read_manifests(base))
    if not question.manifests and not base:
        raise click.UsageError(f"There are no Kubernetes objects in {listed(files)}.")
    if base and not respondent.server and _is_without_a_cluster(source, base):
        records, earlier = records_of(question.manifests), records_of(question.base)
        stand_in = analyse(as_whole_configuration(_snapshot_of(earlier, base), records))
        result = ask(whatif, stand_in, source.scope, records, earlier, question.unread_kinds, question.namespace)
    else:
        result = respondent.put(question)
    if output == "json":
        print(to_json(result))
    else:
        from dashboard.cli.whatif_text import print_markdown, print_text

        (print_markdown if output == "markdown" else print_text)(result)
    if _fails(fail_on, result):
        raise SystemExit(1)


def _is_without_a_cluster(source: SourceChoice, base: tuple[str, ...]) -> bool:
    if not source.live or source.kubeconfig or source.context:
        return source.paths == base
    from dashboard.sources.cluster import cluster_configured

    return not cluster_configured(None, None)


def _snapshot_of(records: Sequence[Object], paths: Sequence[str]) -> Snapshot:
    kinds = [record.KIND for record in records]
    return infer_snapshot(records, Source(Origin.FILES, ", ".join(paths), {k: kinds.count(k) for k in set(kinds)}))


def _fails(fail_on: Collection[str], result: WhatIfAnswer) -> bool:
    pending = "pending" in fail_on and (result.newly_stuck or any(change.before is None for change in result.jobs))
    stuck: object = "stuck" in fail_on and result.newly_stuck
    harm: object = ("warning" in fail_on and result.evicted) or (severities(fail_on) and result.lost)
    if others := result.others:
        stuck = stuck or ({"stuck", "pending"} & set(fail_on) and others.newly_stuck)
        harm = harm or ("warning" in fail_on and others.evicted) or (severities(fail_on) and others.lost)
    return bool(pending or stuck or harm) or findings_fail(fail_on, result.new_findings)
