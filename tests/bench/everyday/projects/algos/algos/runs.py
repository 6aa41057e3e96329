def encode(text):
    """Each run of equal characters as a (character, length) pair."""
    runs = []
    start = 0
    for index in range(1, len(text) + 1):
        if index == len(text) or text[index] != text[start]:
            runs.append((text[start], index - start))
            start = index
    return runs
