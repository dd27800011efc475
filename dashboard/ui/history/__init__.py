"""What history adds to the pages: past moments, the change log, suspects and usage."""
