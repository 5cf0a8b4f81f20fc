"""What the web server itself refuses in a classroom."""

from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from noisyag_core.workspace import access


def middleware() -> list[Middleware]:
    return [Middleware(_reading_only)] if access.is_classroom() else []


def _reading_only(app: ASGIApp) -> ASGIApp:
    """Streamlit takes an upload from any session, even where no page offers one."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        writes = scope["type"] == "http" and scope["method"] not in ("GET", "HEAD")
        refusal = PlainTextResponse("In the classroom, visitors cannot upload.", 403)
        await (refusal if writes else app)(scope, receive, send)

    return guarded
