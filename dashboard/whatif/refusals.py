"""Updates that Kueue refuses although the new object would be valid by itself."""

from collections.abc import Iterator

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.schedulers.kueue.spec_findings import WEBHOOK_WOULD_REFUSE
from dashboard.diagnosis.verdict import Finding
from dashboard.model.snapshot import Snapshot
from dashboard.whatif.edit import Edit
from dashboard.whatif.webhooks import immutable_change


def refused_updates(before: Index, after: Snapshot, edit: Edit) -> Iterator[Finding]:
    """An object with another uid was deleted and made again, which is allowed."""
    for target in edit.targets:
        old, new = target.find(before.snapshot), target.find(after)
        if old and new and old.uid == new.uid and (problem := immutable_change(before, old, new)):
            summary = f"Kueue would refuse {new.KIND} {new.name}: {problem}."
            yield WEBHOOK_WOULD_REFUSE(new, summary, fix=f"Delete the {new.KIND} and create it again.")
