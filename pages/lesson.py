import streamlit as st

from noisyag_core.teaching.steps import STEPS, Material
from noisyag_core.views.ui import lesson, run_views
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, say

material = Material(*begin("Lesson", shows_labels=True), lesson.student_seed())
step = lesson.choose_step()
st.subheader(step.title, anchor=False)
say(step.opening)
with explained():
    if not step.trains or run_views.finished(material.models.runs):
        lesson.pose(step, material)
lesson.onward(step)

how_to_read(f"""
The lesson has {len(STEPS)} steps, and takes about {sum(each.minutes for each in STEPS)} minutes
with discussion. Guess before you look: a surprise is easier to remember than a fact. Every figure
is computed from the dataset and the label set in the sidebar, so other data may tell another story.
Your answers are yours alone. They stay until you close the browser or the server stops.
""")
