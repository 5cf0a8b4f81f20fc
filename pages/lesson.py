import streamlit as st

from noisyag_core.teaching.steps import STEPS, Material
from noisyag_core.views.ui import lesson, run_views, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, say
from noisyag_core.workspace import access

dataset, labels = begin("Lesson", shows_labels=True)
main = st.container()
if not access.is_classroom() and st.toggle(
    "The teacher's view of the class", **widgets.kept("teacher")
):
    with main:
        lesson.class_view(dataset, labels)
    st.stop()

with main:
    student = lesson.Student.of(dataset, labels)
    if (number := student.choose_part()) == lesson.RECAP:
        student.recap()
    else:
        step, material = STEPS[number - 1], Material(dataset, labels, student.notebook.seed)
        st.subheader(step.title, anchor=False)
        say(step.opening)
        with explained():
            if not step.trains or run_views.finished(material.models.runs):
                student.pose(step, material)
    student.onward(number)

how_to_read(f"""
The lesson has {len(STEPS)} steps, and takes about {sum(each.minutes for each in STEPS)} minutes
with discussion. Guess before you look: a surprise is easier to remember than a fact. Every figure
is computed from the dataset and the label set in the sidebar, so other data may tell another story.
Your answers stay until you close the browser. In a class, the teacher sees guesses without names.
""")
