"""The parts of the Quotas page, which the lessons draw with too."""
