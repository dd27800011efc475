"""Short lessons on the real engine, real incidents as worked cases, and the viewer's own cohort explained."""

import streamlit as st

from dashboard.queries.engine import Lesson
from dashboard.ui.addresses import another_cluster
from dashboard.ui.learn.contents import contents_view
from dashboard.ui.learn.incidents import INCIDENTS, incident_view
from dashboard.ui.learn.lesson import lesson_view
from dashboard.ui.learn.my_cohort import MY_COHORT, my_cohort_view
from dashboard.ui.learn.what_changed import WHAT_CHANGED, what_changed_view

lesson, case = st.query_params.get("lesson", ""), st.query_params.get("case", "")
if lesson == MY_COHORT:
    my_cohort_view()
elif lesson == WHAT_CHANGED:
    with another_cluster():
        what_changed_view()
elif lesson in list(Lesson):
    with another_cluster():
        lesson_view(Lesson(lesson))
elif case in INCIDENTS:
    with another_cluster():
        incident_view(case)
else:
    contents_view(missing=lesson or case)
