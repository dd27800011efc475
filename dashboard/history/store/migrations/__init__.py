"""Alembic's scripts. `Database` runs them when it finds an older schema."""
