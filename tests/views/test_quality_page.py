import numpy as np
import pandas as pd
import pytest
from helpers import add
from visiting import said, visit


@pytest.fixture(scope="module")
def name():
    """Four annotators in three batches. The last, with markup for a name, errs in the third."""
    item, who = np.divmod(np.arange(1200), 4)
    label = np.where((who == 3) & (item >= 200), item // 2 % 2, item % 2)
    columns = {"item": item, "annotator": np.array([*"abc", "<b>d</b>"])[who]}
    columns |= {"label": np.array(["no", "yes"])[label], "batch": item // 100 + 1}
    return add(pd.DataFrame(columns).assign(source=np.where(item % 3, "mail", "chat"))).name


@pytest.mark.slow
def test_the_page_opens_on_the_alert_and_the_url_holds_each_choice(name):
    app = visit("quality", data=name, by="batch", count="7", advised="<b>d</b>")
    assert "In batch '3', agreement between annotators is 50% for '<b>d</b>'" in said(app, "")
    assert "helps most on 7 items: 7 with votes that disagree" in said(app, "finding")
    assert "Without these 300 labels" in said(app, "plain")
    assert "No alert by 'source'" in said(visit("quality", data=name, by="source"), "")


@pytest.mark.slow
def test_a_column_that_the_data_lacks_falls_back(name):
    assert "alert" in said(visit("quality", data=name, by="moon", every="eon"), "")
