"""The web server's own part: its address, the visitor's cookie and a classroom's refusals."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from noisyag_core.views.ui.visitor import with_cookie
from noisyag_core.workspace import access


@asynccontextmanager
async def announce(app: object) -> AsyncIterator[None]:
    """Print the address. The setting that hides Streamlit's pop-up hides its own line too."""
    host, port = st.get_option("server.address") or "localhost", st.get_option("server.port")
    host = st.get_option("browser.serverAddress") if host in ("0.0.0.0", "::") else host
    print(f"NoisyAG is at http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    yield


def middleware() -> list[Middleware]:
    return [Middleware(with_cookie), *[Middleware(_reading_only)] * access.is_classroom()]


def _reading_only(app: ASGIApp) -> ASGIApp:
    """Streamlit takes an upload from any session, even where no page offers one."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        writes = scope["type"] == "http" and scope["method"] not in ("GET", "HEAD")
        refusal = PlainTextResponse("In the classroom, visitors cannot upload.", 403)
        await (refusal if writes else app)(scope, receive, send)

    return guarded
