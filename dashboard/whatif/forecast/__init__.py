"""When pending jobs will start: the replay, run forward over the ends of the jobs that hold quota and room."""
