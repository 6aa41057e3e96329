"""Choose the lines to write anew in a long file that has no definitions."""

import re

from extras.guidance.small.editing import splitting, wording
from extras.guidance.small.editing.documents import changelogs, sections
from extras.guidance.small.editing.splitting import Part

DOCUMENT = re.compile(r"(?i)(?:\.(?:md|markdown|rst|txt)|readme)$")


def meant(path: str, lines: list[str], change: str, task: str, most_chars: int) -> Part:
    """Within the section that is named, if one is. In other files than documents, `#` begins a comment."""
    said, section = f"{change}\n{task}", None
    if DOCUMENT.search(path) and not (changelogs.NAME.search(path) or wording.NEW_SECTION.search(task or change)):
        section = sections.named(lines, change) or sections.named(lines, task)
    if not section:
        return splitting.window(lines, _line_meant(path, lines, said), most_chars)
    heading, *body = lines[section.start : section.stop]
    whole = Part(lines, section.start, section.stop)
    if len(body) < splitting.WINDOW_LINES and len(whole.text) <= most_chars:
        return whole
    part = splitting.window([heading, *body], _line_meant(heading.strip("# \n"), ["", *body], said), most_chars)
    return Part(lines, section.start + part.start, section.start + part.end)


def _line_meant(path: str, lines: list[str], said: str) -> int:
    """The line that shares the rarest words with the request; of equals the last, where new things go."""
    if wording.AT_THE_END.search(said):
        return len(lines) - 1
    if wording.AT_THE_TOP.search(said) or (changelogs.NAME.search(path) and wording.ADDING.search(said)):
        return 0
    scores = wording.scores(lines, said)
    return max(reversed(range(len(lines))), key=scores.__getitem__)
