"""Runs the migrations within the transaction of the connection that `Database` hands over."""

from alembic import context

from dashboard.history.store.tables import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE, render_as_batch=True)
context.run_migrations()
