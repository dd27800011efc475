"""A gang's own pods, and the checks on them that hold whatever schedules them."""
