"""Quantities, the records of each API group, and the Snapshot that holds them."""
