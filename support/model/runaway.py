"""Notice a reply that would go on to the token limit: one that is padded with white space, or repeats itself."""

LONGEST_PHRASE = 400


def repeats(text: str, span: int) -> bool:
    """Whether the last `span` characters are one short phrase, over and over."""
    if len(text) < span:
        return False
    tail = text[-span:]
    return 0 < tail.find(tail[:-LONGEST_PHRASE], 1) <= LONGEST_PHRASE
