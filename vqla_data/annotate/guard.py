"""Who may talk to the server. These are patient images, and any site open in the browser can send requests here."""

import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vqla_data import limits

# Any port, for SSH tunnels. Another name is a site that has pointed its DNS at this machine.
LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?")
PUBLIC = "/page/"  # scripts and styles, which hold no data
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Guard:
    """ASGI middleware. The token is no cookie, which every other server on this machine would be sent."""

    app: ASGIApp
    token: str

    def refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "")
        if not LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Requests from other sites are refused."
        token = headers.get("x-vqla-token") or request.query_params.get("token", "")
        if not (
            request.scope["path"].startswith(PUBLIC) or secrets.compare_digest(token.encode(), self.token.encode())
        ):
            return 403, "This address is incomplete or out of date. Open the one that the command printed last."
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > limits.ANNOTATION_REQUEST_BYTES:
            return 413, f"A request states its length, of at most {limits.ANNOTATION_REQUEST_BYTES:,} bytes."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "http":
            app = self.app
            if refusal := self.refusal(Request(scope)):
                status, why = refusal
                app = PlainTextResponse(why, status) if scope["path"] == "/" else JSONResponse({"detail": why}, status)
            await app(scope, receive, send_with_headers)
        elif scope["type"] == "lifespan":
            await self.app(scope, receive, send)
