"""For a pending job, the changes after which a replay starts it."""

from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.fixes.search import fixes_for

__all__ = ["Fix", "fixes_for"]
