"""Put the page, the webhook and the guard together, and serve them."""

import secrets
import socket
import threading

import uvicorn
from fastapi import FastAPI

from extras.frontends.web import page
from extras.frontends.web.guard import WEBHOOK, Guard
from extras.frontends.web.site import Site
from extras.frontends.web.webhook import Webhook
from support.errors import Failure


def serve(site: Site, listener: socket.socket) -> None:
    """Runs until it is interrupted."""
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    secret = site.settings.webhook_secret
    app = FastAPI(openapi_url=None)
    if secret:
        app.add_route(WEBHOOK, Webhook(site, secret).receive, methods=["POST"])
    page.mount(app, f"/{token}", site)
    guarded = Guard(app, token, port, webhook=bool(secret))
    server = uvicorn.Server(
        uvicorn.Config(guarded, log_level="error", ws="none", proxy_headers=False, timeout_graceful_shutdown=2)
    )
    # Off the main thread uvicorn leaves the signals alone, so Ctrl-C and `kill` work as in every other mode.
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not server.started:
            thread.join(0.02)
        if server.started:
            site.say(f"Open http://127.0.0.1:{port}/{token}/")
            site.say("Whoever has this address can run commands as you. Ctrl-C ends the page.")
            if secret:
                site.say(f"The push webhook is at {WEBHOOK} on the same port.")
        while thread.is_alive():
            thread.join(0.5)
        raise Failure("The web server stopped by itself; its messages are above.")
    finally:
        server.should_exit = True
        thread.join(5)
