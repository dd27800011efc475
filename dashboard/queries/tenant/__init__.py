"""What a tenant may ask, and what is taken out of its answers."""
