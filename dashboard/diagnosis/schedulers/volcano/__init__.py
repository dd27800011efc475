"""Volcano's checks, queues and findings."""
