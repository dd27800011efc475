"""Volcano's ladder, queues and findings."""
