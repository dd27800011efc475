"""What the pages that have yet to move onto queries still use."""

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Blockers
from dashboard.queries.lifecycle import path_of
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.verdicts import blocker_views
from dashboard.ui.jobs import verdict as parts
from dashboard.ui.markup import Content


def path(verdict: Verdict) -> Content:
    return parts.path(path_of(verdict), verdict.outlook)


def blocker_table(report: Report, blockers: Blockers) -> Content:
    return parts.blocker_table(report.snapshot.now, blocker_views(WHOLE_CLUSTER, blockers), blockers.count)
