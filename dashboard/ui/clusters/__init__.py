"""What a server with several clusters adds to the pages."""
