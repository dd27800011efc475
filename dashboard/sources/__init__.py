"""The only input and output: a live cluster, saved files and the demo."""
