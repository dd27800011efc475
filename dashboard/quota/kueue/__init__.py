"""Kueue's quota model: the cohort tree, usage, flavor assignment and preemption. Usage is always an argument."""
