import streamlit as st

from noisyag_core.teaching.steps import STEPS
from noisyag_core.views.ui import lesson, projector, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import how_to_read, say
from noisyag_core.workspace import access

dataset, labels = begin("Lesson", shows_labels=True)
main = st.container()
if access.is_classroom():
    if "teacher" in st.query_params:
        say("The teacher's view is in the full app, which runs beside this classroom.", "problem")
        st.stop()
elif st.toggle("The teacher's view of the class", **widgets.kept("teacher")):
    with main:
        projector.draw(dataset, labels)
    st.stop()

with main:
    lesson.Student.of(dataset, labels).draw()

how_to_read(f"""
The lesson has {len(STEPS)} steps, and takes about {sum(each.minutes for each in STEPS)} minutes
with discussion. Guess before you look: a surprise is easier to remember than a fact. Every figure
is computed from the dataset and the label set in the sidebar, so other data may tell another story.
An effect is claimed only where a test at 95% rules out luck. This browser finds your answers until
you close it. In a class, the teacher sees guesses without names.
""")
