"""The parts of the Jobs page and of one job's page."""
