"""`/api/v1`: each read command's JSON over HTTP, and the client that `--server` uses."""
