"""Every cluster's state, the worst first."""

from dashboard.ui.clusters.fleet import fleet_page

fleet_page()
