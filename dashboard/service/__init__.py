"""Keeps the newest Report for every viewer and for /metrics."""
