"""Choose the lines to write anew in a long file that has no definitions."""

import re

from extras.guidance.small.editing import splitting, wording
from extras.guidance.small.editing.documents import changelogs, fences, sections
from extras.guidance.small.editing.splitting import Part

DOCUMENT = re.compile(r"(?i)(?:\.(?:md|markdown|rst|txt)|readme)$")
WIDER = re.compile(r"(?i)\b(?:section|table|list|example|block|mov|swap|sort|everything)")
NEAR_LINES = 12  # around a quoted one. The more a model copies, the more it garbles.


def meant(path: str, lines: list[str], change: str, task: str, most_chars: int) -> Part:
    """Within the section that is named, if one is. In other files than documents, `#` begins a comment."""
    said, section = f"{change}\n{task}", None
    if DOCUMENT.search(path) and not (changelogs.NAME.search(path) or wording.NEW_SECTION.search(task or change)):
        section = sections.named(lines, change) or sections.named(lines, task)
    if not section:
        line = _line_meant(path, lines, said)
        is_near = DOCUMENT.search(path) and _quoted_lines(lines, said) == [line] and not WIDER.search(said)
        return fences.window(path, lines, line, most_chars, NEAR_LINES if is_near else splitting.WINDOW_LINES)
    heading, *body = lines[section.start : section.stop]
    whole = Part(lines, section.start, section.stop)
    if len(body) < splitting.WINDOW_LINES and len(whole.text) <= most_chars:
        return whole
    part = fences.window(path, [heading, *body], _line_meant(heading.strip("# \n"), ["", *body], said), most_chars)
    return Part(lines, section.start + part.start, section.start + part.end)


def _line_meant(path: str, lines: list[str], said: str) -> int:
    """The line that the request quotes, or shares the rarest words with. Of equals the last, where new things go."""
    if wording.AT_THE_END.search(said):
        return len(lines) - 1
    if wording.AT_THE_TOP.search(said) or (changelogs.NAME.search(path) and wording.ADDING.search(said)):
        return 0
    scores = wording.scores(lines, said)
    return max(reversed(_quoted_lines(lines, said) or range(len(lines))), key=scores.__getitem__)


def _quoted_lines(lines: list[str], said: str) -> list[int]:
    """Those that hold a quotation of three words or more."""
    phrases = [each for each in wording.quotations(said) if len(each.split()) > 2]
    return [index for index, line in enumerate(lines) if any(each in wording.plain(line) for each in phrases)]
