import streamlit as st

from noisyag_core.data.store import list_datasets
from noisyag_core.project.catalog import CATALOG, TERMS, get_dataset
from noisyag_core.views.ui import marking, navigation, sidebar, stored_datasets, upload
from noisyag_core.views.ui.text import explained, how_to_read
from noisyag_core.wording import file_size

dataset, _ = sidebar.begin("Data", shows_data=False)
names = list_datasets()
with explained():
    upload.form()

st.subheader("The NoisyAG-News benchmark", anchor=False)
wanted = None
for column, (name, entry) in zip(st.columns(len(CATALOG)), CATALOG.items(), strict=True):
    with column.container(border=True, height="stretch"):
        st.markdown(f"**{name}**\n\n{entry.about}")
        if name in names:
            navigation.link("overview", "Open", data=name)
        elif st.button(f"Download {file_size(entry.size)}", key=name, icon=":material/download:"):
            wanted = name
st.caption(TERMS)
if wanted:
    bar = st.empty()
    with explained(), st.spinner("Downloading and checking", show_time=True):
        get_dataset(wanted, progress=bar.progress)
        sidebar.choose(wanted)
        st.switch_page(navigation.page("overview"))
    bar.empty()

stored_datasets.chosen(dataset)
marking.form(dataset)
stored_datasets.in_workspace()

how_to_read("""
Where a file can be read in several ways, each way is a card with what it would give. **α** is how
well the annotators would agree: near 0, they are probably not answering one question. **Gold** is a
label that you trust, and may be missing for most items, or for all. Before you add a file, check
its classes, annotators and first items: every figure rests on them. Your files stay on this
machine.
""")
