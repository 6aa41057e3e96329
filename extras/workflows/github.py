"""The GitHub calls that publishing needs, and the rule for which hosts may see the token."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import requests

from support.errors import Failure, UsageError
from support.text import one_line

LOOPBACK = ("localhost", "127.0.0.1", "::1")
TRIES = 3
LONGEST_WAIT = 90  # seconds; a rate limit that lasts longer is reported instead
ADVICE = {
    401: "Check that the token is whole and has not expired.",
    403: "The token must be allowed to write contents and pull requests, and to create a missing repository.",
    404: "Check the owner's name, and that the token has access there.",
}


class Refusal(Failure):
    """The API answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Repository:
    page: str
    clone_url: str
    default_branch: str
    private: bool


def origin(url: str) -> str:
    """Scheme, host and port. Empty unless the address is plain enough to stand in a git setting's name."""
    found = re.match(r"(https?://(?:[-\w.]+|\[[\da-f:]+\])(?::\d{1,5})?)(?:/|$)", url.lower(), re.ASCII)
    return found[1] if found else ""


def api_address() -> str:
    address = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").strip().rstrip("/")
    if not origin(address):
        raise UsageError("GITHUB_API_URL must look like https://HOST/api/v3, with no name or password in it.")
    if address.lower().startswith("http:") and urlsplit(address).hostname not in LOOPBACK:
        raise UsageError("GITHUB_API_URL must start with https://, or the token would travel unencrypted.")
    return address


def belongs(url: str, api: str) -> bool:
    """Whether `url` is on the API's own host or, for an API at api.HOST, on HOST."""
    return origin(url) in (origin(api), origin(api).replace("://api.", "://"))


def checked_token(token: str) -> str:
    if not token.strip():
        raise UsageError("Publishing needs a GitHub token. Put one in GITHUB_TOKEN.")
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise UsageError("The GitHub token holds a space or another character that no token has. Copy it again.")
    return token.strip()


class GitHub:
    def __init__(self, api: str, token: str, tell: Callable[[str], None]) -> None:
        self.api, self.token, self.tell = api, token, tell

    def find(self, target: str) -> Repository | None:
        try:
            return self._repository(self._call("GET", f"/repos/{target}"))
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            return None

    def create(self, target: str) -> Repository:
        """Make an empty, private repository for the token's user or for an organisation."""
        owner, name = target.split("/")
        own = _field(self._call("GET", "/user"), "login").lower() == owner.lower()
        path = "/user/repos" if own else f"/orgs/{owner}/repos"
        return self._repository(self._call("POST", path, {"name": name, "private": True}))

    def pull_request(self, target: str, head: str, base: str, title: str, body: str) -> str:
        """The address of the open pull request for `head`, which is opened if there is none."""
        path = f"/repos/{target}/pulls"
        try:
            return _field(
                self._call("POST", path, {"title": title, "head": head, "base": base, "body": body}), "html_url"
            )
        except Refusal as refusal:
            if refusal.status in (409, 422) and "already exists" in str(refusal):
                # Gitea ignores the filter, and lists every open pull request.
                for pull in self._call("GET", f"{path}?head={target.partition('/')[0]}:{head}"):
                    if isinstance(pull, dict) and _field(pull.get("head"), "ref") == head:
                        return _field(pull, "html_url")
            raise

    def _repository(self, answer: Any) -> Repository:
        clone_url = _field(answer, "clone_url")
        if not belongs(clone_url, self.api):
            raise Failure(f"The API at {self.api} names {one_line(clone_url)} to push to. That host gets no token.")
        branch = str(answer.get("default_branch") or "main")
        return Repository(_field(answer, "html_url"), clone_url, branch, bool(answer.get("private")))

    def _call(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        for tries in count(1):
            response = self._send(method, path, body)
            wait = _rate_limit(response)
            if wait is not None and (wait > LONGEST_WAIT or tries == TRIES):
                raise Failure(f"GitHub's rate limit is reached. Try again in {wait // 60 + 1} min.")
            # A POST that met a server fault may have taken effect, so only a GET is repeated.
            if wait is None and not (response.status_code >= 500 and method == "GET" and tries < TRIES):
                break
            wait, cause = (tries, "GitHub has a fault") if wait is None else (wait, "GitHub's rate limit is reached")
            self.tell(f"{cause}. Trying again in {wait} s.")
            time.sleep(wait)
        status = response.status_code
        if 300 <= status < 400:
            raise Failure(f"GitHub says that {path} has moved. Give the repository's present name.")
        if status >= 400:
            said = f"GitHub answered {status} to {method} {path}: {_reason(response)}. {ADVICE.get(status, '')}"
            raise Refusal(status, said.strip())
        try:
            return response.json()
        except ValueError:
            raise Failure(f"{self.api} does not answer in JSON. Check GITHUB_API_URL.") from None

    def _send(self, method: str, path: str, body: dict[str, Any] | None) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/vnd.github+json"}
        try:
            # An auth function of our own keeps requests from swapping the token for a password in ~/.netrc.
            return requests.request(
                method, self.api + path, json=body, headers=headers, timeout=30, allow_redirects=False, auth=lambda r: r
            )
        except requests.RequestException as error:
            raise Failure(f"Cannot reach {self.api}: {type(error).__name__}.") from None


def _field(answer: Any, name: str) -> str:
    if not isinstance(answer, dict) or not isinstance(answer.get(name), str):
        raise Failure(f"GitHub's answer has no `{name}`. Check GITHUB_API_URL.")
    return str(answer[name])


def _reason(response: requests.Response) -> str:
    try:
        answer = response.json()
        details = [each.get("message") if isinstance(each, dict) else each for each in answer.get("errors") or []]
        said = "; ".join(str(each).rstrip(".") for each in [answer.get("message"), *details] if each)
    except (ValueError, AttributeError, TypeError):
        said = ""
    return one_line(said or response.reason or "no reason given", 500)


def _rate_limit(response: requests.Response) -> int | None:
    """The seconds to wait, if this answer is a rate limit. A 403 may also be a plain refusal."""
    if response.status_code not in (403, 429):
        return None
    after, reset = response.headers.get("retry-after", ""), response.headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return int(after)
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) - int(time.time()))
    return 60 if response.status_code == 429 or "rate limit" in _reason(response).lower() else None
