"""What a tenant may ask, and what is taken out of its answers. An operator's question never loads this."""
