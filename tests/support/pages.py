"""Runs any page on any Snapshot, with no server or browser."""

import html
import re
from unittest.mock import patch

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.runtime.scriptrunner.script_cache import ScriptCache
from streamlit.testing.v1 import AppTest, app_test, local_script_runner

from dashboard.diagnosis.report import Report, analyse
from dashboard.history.finding import no_history
from dashboard.ui import apart
from dashboard.ui.shell import SHIPPED
from dashboard.ui.viewer import Viewer

PAGES = sorted(path.stem for path in (SHIPPED / "pages").glob("*.py"))
_SCRIPTS = ScriptCache()


def run_page(name, source, /, *, await_fixes=True, history=no_history, **params):
    """`source` is a Snapshot or a Report, and `params` the query of the URL. Fails if the page raises."""
    app = AppTest.from_file(str(SHIPPED / "pages" / f"{name}.py"), default_timeout=120)
    app.session_state["viewer"] = Viewer(
        source if isinstance(source, Report) else analyse(source), whole_history=history
    )
    app.query_params.update(params)
    # Each new AppTest reads every installed package's metadata, which takes ten times as long as a page, and compiles
    # the page anew.
    with (
        patch.object(BidiComponentManager, "discover_and_register_components", lambda *_, **__: None),
        patch.object(local_script_runner, "ScriptCache", lambda: _SCRIPTS),
        patch.object(app_test, "ScriptCache", lambda: _SCRIPTS),
        patch.object(apart, "PATIENCE_SECONDS", 120 if await_fixes else 0),
    ):
        app.run()
    assert not app.exception, "\n".join([app.exception[0].message, *app.exception[0].stack_trace])
    return app


def html_of(app):
    return "\n".join(element.proto.body for element in app.get("html"))


def text_of(app):
    """What the page's HTML blocks read as, with single spaces."""
    inline = re.sub(r"</?(a|abbr|b|code)\b[^>]*>", "", html_of(app))
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", inline)).split())


def links_of(app):
    return [html.unescape(href) for href in re.findall(r'<a [^>]*href="([^"]*)"', html_of(app))]
