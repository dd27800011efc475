"""Edits of a Snapshot, the replay of admission, and fixes that the replay has checked."""
