"""Kueue's ladder, quota figures and findings."""
