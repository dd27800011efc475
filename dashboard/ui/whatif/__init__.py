"""The What-if page: changes that live in the URL, and what the replay makes of them."""
