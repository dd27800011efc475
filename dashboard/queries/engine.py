"""The few names of the engine that commands and pages may use: the Report, which they only hand on, and enums."""

from dashboard.diagnosis.codes import Lesson, Party, Severity, Stage
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report, analyse
from dashboard.diagnosis.verdict import ACKNOWLEDGE, Outlook

__all__ = ["ACKNOWLEDGE", "Lesson", "Outlook", "Party", "Progress", "Report", "Severity", "Stage", "analyse"]
