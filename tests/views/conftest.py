import pytest
from serving import Server, browser, new_page


@pytest.fixture(scope="module")
def server(workspace):
    with Server(workspace) as running:
        yield running


@pytest.fixture(scope="module")
def context():
    with browser() as opened:
        yield opened


@pytest.fixture
def page(context):
    with new_page(context) as opened:
        yield opened
