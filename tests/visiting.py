"""Opening a page without a browser."""

import html

from streamlit.testing.v1 import AppTest

from noisyag_core import list_datasets
from noisyag_core.dashboard_files import dashboard_folder
from noisyag_core.ui import SHELL
from noisyag_core.ui.navigation import PAGES


def visit(page, **query):
    app = AppTest.from_file(str(SHELL), default_timeout=120)
    app.query_params.update({"data": list_datasets()[0]})
    app.run().switch_page(str(dashboard_folder() / "pages" / f"{page}.py"))
    app.query_params.update(query)
    assert not app.run().exception, app.exception[0].stack_trace
    assert app.title[0].value == PAGES[page][0]
    return app


def said(app, tone):
    bodies = [element.proto.body for element in app.get("html")]
    return " ".join(html.unescape(body) for body in bodies if f"said {tone}" in body)
