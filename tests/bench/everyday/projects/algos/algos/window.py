def longest_unique(text):
    """The length of the longest stretch in which no character repeats."""
    last_seen = {}
    start = best = 0
    for index, character in enumerate(text):
        if character in last_seen:
            start = max(start, last_seen[character] + 1)
        last_seen[character] = index
        best = max(best, index - start + 1)
    return best
