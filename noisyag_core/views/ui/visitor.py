"""Telling browsers apart without an account: a random cookie that ends when the browser closes."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.runtime.scriptrunner import get_script_run_ctx

from noisyag_core.workspace import access

COOKIE = "noisyag-visitor"


def with_cookie(app: ASGIApp) -> ASGIApp:
    async def greeting(scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookie = f"{COOKIE}={secrets.token_hex(16)}; Path=/; HttpOnly; SameSite=Lax"
                MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        asked = HTTPConnection(scope) if scope["type"] == "http" else None
        is_new = asked and COOKIE not in asked.cookies and "html" in asked.headers.get("accept", "")
        await app(scope, receive, marked if is_new else send)

    return greeting


def identify() -> str:
    """A browser that refuses cookies is known until it reloads. A download has no visitor."""
    if get_script_run_ctx(suppress_warning=True) is None:
        return ""
    return st.context.cookies.get(COOKIE) or st.session_state.setdefault(
        "visitor", secrets.token_hex(16)
    )


@asynccontextmanager
async def announce(app: object) -> AsyncIterator[None]:
    """Print the address. The setting that hides Streamlit's pop-up hides its own line too."""
    host, port = st.get_option("server.address") or "localhost", st.get_option("server.port")
    host = st.get_option("browser.serverAddress") if host in ("0.0.0.0", "::") else host
    print(f"NoisyAG is at http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    yield


def middleware() -> list[Middleware]:
    layers = [with_cookie, _reading_only] if access.is_classroom() else [with_cookie]
    return [*map(Middleware, layers)]


def _reading_only(app: ASGIApp) -> ASGIApp:
    """Streamlit takes an upload from any session, even where no page offers one."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        writes = scope["type"] == "http" and scope["method"] not in ("GET", "HEAD")
        refusal = PlainTextResponse("In the classroom, visitors cannot upload.", 403)
        await (refusal if writes else app)(scope, receive, send)

    return guarded
