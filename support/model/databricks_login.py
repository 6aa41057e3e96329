"""Databricks credentials: a token, a service principal, a CLI profile, or a sign-in in the browser."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

from databricks.sdk.config import Config

from support.model.connection import Connection
from support.model.discovery import Listing
from support.model.faults import Fault
from support.model.services import origin
from support.text import one_line
from support.waiting import interruptible

HOW = (
    "Set DATABRICKS_HOST, and DATABRICKS_TOKEN, or DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET, "
    "or DATABRICKS_AUTH_TYPE=external-browser."
)


class Login:
    def __init__(self, endpoint: str, token: str | None, cancel: threading.Event) -> None:
        logging.getLogger("databricks.sdk").setLevel(logging.ERROR)
        # By default the package probes a host that does not answer for five minutes.
        options: dict[str, Any] = {"retry_timeout_seconds": 1, "http_timeout_seconds": 4}
        options |= {"host": origin(endpoint)} if endpoint else {}
        options |= {"token": token} if token else {}

        def sign_in() -> Iterator[Config]:
            try:
                # The browser sign-in prints its address, and standard output is for the answer alone.
                with redirect_stdout(sys.stderr if os.environ.get("DATABRICKS_AUTH_TYPE") else sys.stdout):
                    config = Config(**options)
            except Exception as error:
                where = origin(endpoint) if endpoint else "Databricks"
                raise Fault(f"Cannot sign in to {where}: {one_line(str(error), 300)}\n{HOW}") from error
            yield config

        (self.config,) = interruptible(sign_in(), cancel)
        self.host = str(self.config.host).rstrip("/")
        is_api_address = "/serving-endpoints" in endpoint or "/ai-gateway" in endpoint
        self.api_address = endpoint if is_api_address else f"{self.host}/serving-endpoints"

    def headers(self) -> dict[str, str]:
        """Fresh for each request: the package renews a token that is about to expire."""
        try:
            return self.config.authenticate()
        except Exception as error:
            raise Fault(f"Cannot renew the Databricks token: {one_line(str(error), 300)}") from error


def list_models(connection: Connection, host: str) -> Listing:
    served = connection.get(f"{host}/api/2.0/serving-endpoints").get("endpoints", [])
    return Listing([{"id": each["name"]} for each in served if each.get("task", "llm/v1/chat") == "llm/v1/chat"])
