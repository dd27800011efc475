from dashboard.ui.links import link
from dashboard.ui.markup import show
from dashboard.ui.widgets import heading

show(heading("Findings", level=1), link("x", "overview", a="b"))
