"""Plan mode: the model looks and proposes without the tools that change things, until the user approves."""

from llm import Agent, Result
from support.conversation.observations import Observation
from support.conversation.questions import Question
from support.text import one_line

PROPOSE = (
    "[Plan mode: you can only look. Find out what the next message needs, then end with final, giving a short plan: "
    "the files, the change to each, and how you will check it. The user decides whether it is carried out.]"
)
# The plan is repeated, as a summary may take the model's own message but never the task's instruction.
APPROVED = "[The user has approved your last plan, and you have all your actions again.]\n[The plan]\n{}\n[End]"
ENDED = "[Plan mode is off, and you have all your actions again. No plan was approved.]"
STILL_ON = "Plan mode is still on: say what to change in the plan, or type `/plan off`."


def propose(agent: Agent, task: str, attachments: list[Observation]) -> Result:
    """Plan a task and ask. A yes carries the plan out, and a refusal with a reason has it revised."""
    subject = one_line(task, 80).replace("@", "")  # it names the work in undo's messages, and attaches nothing again
    while True:
        result = agent.run(task, [*attachments, Observation(PROPOSE)])
        if result.status != "completed":
            return result
        question = Question("plan", "Carry out the plan above?")
        answer = agent.work.gate.ask(question, identity=f"{len(agent.conversation.turns)} {result.message}")
        if answer.allows:
            agent.emit("plan", on=False)
            return agent.run(f"Carry out the plan for: {subject}", [Observation(APPROVED.format(result.message))])
        if not answer.reason:
            agent.emit("notice", text=STILL_ON)
            return result
        task, attachments = answer.reason, []
