"""Kueue's checks, quota figures and findings."""
