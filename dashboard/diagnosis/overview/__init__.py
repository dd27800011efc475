"""The cluster at a glance: what the verdicts add up to, and what surrounds them."""
