"""The two answers that name no cause. Either is better than a confident wrong one."""

from dashboard.diagnosis.catalogue.entry import CauseEntry, Party
from dashboard.diagnosis.verdict import Outlook

CAUSES = (
    CauseEntry(
        code="unknown/should-fit",
        title="Every check passes",
        meaning="Nothing in the cluster's objects holds the job back. It is probably about to start.",
        detected="Every check of its scheduler's ladder was checked, and none applies.",
        fix="Wait a minute. If it is still pending, read the scheduler's own words and then its log.",
        limits="A scheduler plugin or an admission webhook that queuelens does not model can still refuse the job.",
        stage=None,
        outlook=Outlook.UNKNOWN,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="unknown/cannot-tell",
        title="Cannot tell",
        meaning="The checks that could be made pass, but at least one could not be made.",
        detected="A check needs a kind that was not read in full, or the job uses a feature that is not modelled.",
        fix="Add the missing kinds to the dump, or ask for the rights that `queuelens doctor` lists.",
        limits="For a feature that is not modelled, only the scheduler's own words are available.",
        stage=None,
        outlook=Outlook.UNKNOWN,
        party=Party.PLATFORM,
    ),
)
