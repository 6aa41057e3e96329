"""The regions around the transcript, drawn from a conversation's present state."""

import base64

from extras.frontends.web import markup
from extras.frontends.web.tab import Tab
from support.console import describing
from support.conversation.observations import Observation
from support.text import one_line

ON_COPY = "The audit asks this. It concerns the audit's copy, not your folder."


def draw(tab: Tab) -> None:
    tab.screen.put("status", _status(tab))
    tab.screen.put("arriving", tab.transcript.arriving(tab.status))
    tab.screen.put("question", _question(tab))
    tab.screen.put("waiting", "".join(map(_waiting, list(tab.agent.steering))))
    tab.screen.put("attachments", _attachments(list(tab.attachments)))
    tab.screen.put("hint", markup.words("yellow", tab.hint))


def _state(tab: Tab) -> tuple[str, str]:
    """Whether the conversation is ready, working or asking, and the words for that."""
    if tab.asked:
        return "asking", "Waiting for you"
    if tab.busy:
        return "working", tab.status.doing() or "Working"
    return "ready", "Ready"


def _status(tab: Tab) -> str:
    agent = tab.agent
    kind, label = _state(tab)
    facts = [
        *(gauge.capitalize() for gauge in tab.status.gauges()),
        f"Folder: {agent.work.root.name}",
        f"Model: {agent.provider.model or 'not chosen yet'}",
        f"Sandbox: {agent.work.sandbox.kind}",
    ]
    chips = markup.words(f"chip {kind}", label) + "".join(markup.words("chip", fact) for fact in facts)
    level = agent.settings.trust_level
    return chips + markup.words("trust dim", f"At trust level {level}, Tether {describing.TRUST[level]}.")


def _question(tab: Tab) -> str:
    asked = tab.asked
    if not asked:
        return ""
    question = asked.question
    if question.action == "plan":
        advice = markup.words("remark dim", "To have the plan changed, say what to change and press Refuse.")
        return markup.named(asked.number, "question", markup.words("heading", question.preview) + advice)
    heading, length = f"Perform {question.action}?", len(question.preview.splitlines())
    if length > 1:
        heading += f" ({length:,} lines)"
    parts = [markup.words("heading", heading), markup.code(question.preview)]
    if tab.transcript.on_copy:  # a rule would be saved for the copy, so none is offered
        parts.insert(1, markup.words("remark yellow", ON_COPY))
    elif question.rules:
        rules = ", ".join(markup.words("path", rule, "code") for rule in question.rules)
        parts.append(markup.box("remark rule", f"Allow Always lets {rules} run unasked in this folder."))
    return markup.named(asked.number, "question", "".join(parts))


def _waiting(line: str) -> str:
    return markup.words("said waiting", line) + markup.words("aside dim", "Waiting for the model's next request")


def _attachments(attachments: list[Observation]) -> str:
    if not attachments:
        return ""
    previews = []
    for each in attachments:
        for image in each.images:
            previews.append(
                f'<img alt="" src="data:{image.media_type};base64,{base64.b64encode(image.data).decode()}">'
            )
        previews.append(markup.words("dim", one_line(each.text, 40), "span"))
    return markup.row("With your next task: " + " ".join(previews), markup.button("Remove", "detach"))
