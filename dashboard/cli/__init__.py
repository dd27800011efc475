"""The command line: commands, and their text and JSON output."""
