"""Compares each Report with the one before. It is pure: no clock, disk or database."""
