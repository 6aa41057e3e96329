"""GitHub's push webhook: fast-forward a clean work folder, and otherwise only say so."""

import hmac
import json
from pathlib import Path
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import PlainTextResponse

from extras.frontends.web.site import Site
from extras.frontends.web.worker import Worker
from llm import Agent, Result
from support.errors import Failure, explain
from support.text import names, one_line
from support.workspace import git

LARGEST = 5_000_000  # bytes


def pushed_ref(body: bytes) -> str | None:
    """The ref that a delivery names. It comes as JSON, or as a form with the JSON in `payload`."""
    try:
        text = body.decode()
        if text.startswith("payload="):
            text = parse_qs(text)["payload"][0]
        ref = json.loads(text)["ref"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return ref if isinstance(ref, str) else None


def upstream(root: Path) -> tuple[str, str, str]:
    """The checked-out branch's remote, the ref that it follows there, and that ref's local copy."""
    if not (root / ".git").exists():
        raise Failure("the work folder is not the top of a git repository.")
    branch = git.git(root, "branch", "--show-current")
    if not branch:
        raise Failure("no branch is checked out.")
    fields = "%(upstream:remotename)%00%(upstream:remoteref)%00%(upstream)"
    found = git.paths(git.git(root, "for-each-ref", f"--format={fields}", f"refs/heads/{branch}"))
    if len(found) != 3:
        raise Failure(f"{branch} follows no remote branch.")
    return found[0], found[1], found[2]


class Webhook:
    def __init__(self, site: Site, secret: str) -> None:
        self.site, self.secret = site, secret.encode()
        self.worker = Worker()

    async def receive(self, request: Request) -> PlainTextResponse:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST:
                return PlainTextResponse(f"The body is over {LARGEST:,} bytes.", 413)
        signature = "sha256=" + hmac.new(self.secret, body, "sha256").hexdigest()
        if not hmac.compare_digest(signature.encode(), request.headers.get("x-hub-signature-256", "").encode()):
            return PlainTextResponse("The signature is missing or wrong.", 403)
        if request.headers.get("x-github-event") != "push":
            return PlainTextResponse("The signature is good. Only push events do anything.")
        ref = pushed_ref(bytes(body))
        if ref is None:
            return PlainTextResponse("The body is not a push event: it names no ref.", 400)
        self.worker.do(lambda: self.handle(ref))
        return PlainTextResponse("Accepted.", 202)

    def handle(self, ref: str) -> None:
        pushed = f"A push to {one_line(ref.removeprefix('refs/heads/'))}"
        try:
            with self.site.new_agent() as agent:
                outcome = f"{pushed}: {self.pull(agent, ref, pushed)}"
        except Exception as error:
            outcome = f"{pushed} was not pulled: {explain(error)}"
        self.site.announce(outcome)

    def pull(self, agent: Agent, ref: str, title: str) -> str:
        """Fetch from the branch's own remote: nothing in a delivery says where from, or what to check out."""
        root = agent.work.root
        remote, followed, goal = upstream(root)
        if ref != followed:
            raise Failure(f"the work folder follows {followed.removeprefix('refs/heads/')}.")
        self.require_calm(agent)
        git.git(root, "fetch", "--no-recurse-submodules", "--", remote)

        def merge() -> Result:
            with agent.work.commanding():
                git.git(root, "merge", "--ff-only", "--no-overwrite-ignore", "@{upstream}")
            return Result("completed", f"fast-forwarded to {git.git(root, 'log', '-1', '--format=%h %s')}")

        with self.site.quiet:
            self.require_calm(agent)  # again, as the fetch took time
            ours, theirs = map(int, git.git(root, "rev-list", "--left-right", "--count", f"HEAD...{goal}").split())
            if not theirs:
                return "the work folder already has it."
            if ours:
                raise Failure("the work folder has commits of its own. Merge or rebase them yourself.")
            result = agent.task(title, merge)
            self.site.refresh(agent)
            if agent.journal.path:  # this was no conversation, and --resume must not take it for the latest
                agent.journal.path.unlink()
        if result.status != "completed":
            raise Failure(result.message)
        return result.message

    def require_calm(self, agent: Agent) -> None:
        if self.site.busy():
            raise Failure("a task or a background command is running.")
        root, log = agent.work.root, agent.settings.log.resolve()
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", git.NOT_INTO_SUBMODULES)
        status = git.paths(git.git(root, "status", *options))
        dirty = [entry[3:] for entry in status if root / entry[3:] != log]
        if dirty:
            raise Failure(f"the work folder has uncommitted changes ({names(dirty, 5)}).")
