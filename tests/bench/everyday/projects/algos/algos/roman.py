VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}


def parse(numeral):
    """The value of a Roman numeral."""
    total = 0
    for letter, following in zip(numeral, numeral[1:] + "I", strict=True):
        if VALUES[letter] < VALUES[following]:
            total -= VALUES[letter]
        else:
            total += VALUES[letter]
    return total
