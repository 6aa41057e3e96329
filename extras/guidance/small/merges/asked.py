"""Whether a task wants git's conflicts resolved, and in which files. This goes by English words alone."""

import re

from extras.guidance.small import wishes
from extras.guidance.small.editing import wording
from extras.guidance.small.merges import index, sides
from extras.guidance.small.progress import Progress

OPERATION = "(?:merge|rebase|cherry.pick)"
RESOLVING = re.compile(
    rf"(?i)\bconflict(?:s|ed)?\b|\bresolve(?: (?:it|them|this|these|please|pls)\b|\W*$)|n't merge\b"
    rf"|\b{OPERATION} (?:\w+ )?(?:failed|stopped|stuck)"
    rf"|\b(?:finish|complete|continue|fix|resolve|sort out) (?:\w+ ){{1,2}}{OPERATION}\b"
    r"|\b(?:take|keep|use|accept|prefer) (?:ours|theirs|mine|upstream|both)\b"
)
NOT_NOW = re.compile(
    rf"(?i)\b(?:{wording.DO_NOT} (?:resolv|touch|fix)\w*|ignore|leave|never mind) (?:the |any )?(?:merge )?conflicts?\b"
    rf"|\b(?:abort|cancel|undo) (?:the|this|that) {OPERATION}"
)
# Then conflicts are only the subject of what is to be written.
WRITING_OF_THEM = re.compile(rf"(?i)^{wishes.LEAD_IN}(?:add|write|create|implement|document|describe)\b")
# As in "the port conflict".
OF_A_KIND = re.compile(r"(?i)\b(?:the|an?|this) (?!remaining|last|other|same|two|three)\w+ conflict")
OF_GIT = re.compile(r"(?i)\b(?:merg|rebas|cherry|revert|stash|pull|git|branch|marker|ours|theirs)")
CONFINING = re.compile(r"(?i)\b(?:(?:resolve|fix) (?:\w+ ){0,3}conflicts?,? in|(?:only|just)(?: \w+){0,4}) (\S+ ?\S*)")
SPARING = re.compile(
    rf"(?i)\b(?:skip|leave|except|apart from|{wording.DO_NOT} touch) ((?:for |in |the )*\S+(?: (?:and|or) \S+)?)"
    r"|(\S+) (?:myself|by hand)\b"
)


def is_a_merge(now: Progress) -> bool:
    said = wording.plain(now.request)
    sentences = [each for each in re.split(r"(?<=[.!?])\s+", said) if not WRITING_OF_THEM.match(each)]
    if now.is_question or NOT_NOW.search(said) or not any(map(RESOLVING.search, sentences)):
        return False
    unresolved = index.unresolved(now.agent.work)
    is_of_another_kind = any(not sides.files_in(each, unresolved) for each in OF_A_KIND.findall(said))
    return bool(unresolved) and not (is_of_another_kind and not OF_GIT.search(said))


def files(now: Progress, paths: list[str]) -> list[str]:
    said = wording.plain(now.request)
    spared = sides.files_in(" ".join(map(" ".join, SPARING.findall(said))), paths)
    confining = " ".join(CONFINING.findall(said))
    is_confined = confining and set(sides.files_in(confining, list(index.unmerged(now.agent.work)))).difference(spared)
    meant = sides.files_in(said, paths) if is_confined and not sides.THE_REST.search(said) else paths
    return [path for path in meant if path not in spared and path not in now.forbidden]
