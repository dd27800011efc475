from streamlit.testing.v1 import AppTest


def test_a_session_that_the_browser_has_emptied_has_no_rights():
    def page():
        import streamlit as st

        from dashboard.ui.viewer import Viewer, current_scope

        st.session_state["viewer"] = Viewer()
        st.session_state.clear()  # what Streamlit does when a browser sends `clear_cache`
        st.session_state["namespaces"] = current_scope().namespaces

    assert AppTest.from_function(page).run().session_state["namespaces"] == frozenset()
