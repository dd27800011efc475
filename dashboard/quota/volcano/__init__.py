"""Volcano's queue arithmetic. Rules are those of v1.15.1; a version test marks where older releases differ."""
