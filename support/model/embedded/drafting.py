"""Guess a reply's next tokens from the text so far (prompt lookup), so that one batch can check them all."""

import numpy as np

SHORTEST_MATCH = 2  # tokens that must stand earlier in the text, for what follows them there to be drafted
LONGEST_MATCH = 160
LONGEST_DRAFT = 63
NEARBY = 200  # tokens
# The time that a batch takes, by its size, in units of one token alone. These are tables, not timings taken at run
# time, because a batch's size changes the logits a little, and a run at temperature 0 should be repeatable.
Costs = dict[int, float]
CPU_Q8_COSTS: Costs = {1: 1, 4: 3, 8: 3.3, 16: 6, 32: 11, 64: 21}  # measured on SmolLM2-360M, one thread
CPU_COSTS: Costs = {1: 1, 4: 3.3, 8: 5.8, 16: 6.2, 32: 12, 64: 21}  # measured on SmolLM3-3B in Q4_K_M, one thread
CPU_TILED_COSTS: Costs = {1: 1, 2: 1.6, 4: 2.6, 8: 3.9, 16: 4, 32: 5.1, 64: 8.7}  # the same with the tiled kernel
GPU_COSTS: Costs = {1: 1, 4: 2.7, 8: 2.9, 16: 3.4, 32: 5.6, 64: 9.5}  # measured on an H100, with 3B random weights


class Drafter:
    def __init__(self, costs: Costs) -> None:
        self.costs = costs
        self.copied_to = 0  # where in the text the last long match ended
        self.confidence = 0  # about how many more tokens the present match is likely to last

    def continuation(self, tokens: list[int]) -> list[int]:
        """What followed the last few tokens where they stood before."""
        text = np.array(tokens)
        places = np.flatnonzero(text[:-1] == text[-1])
        matched = 1
        while matched < LONGEST_MATCH:
            longer = places[(places >= matched) & (text[places - matched] == text[-1 - matched])]
            if not len(longer):
                break
            places, matched = longer, matched + 1
        if matched < SHORTEST_MATCH:
            return []
        place, self.confidence = int(places[-1]), matched - 1
        # After an edit, the copy of a file usually goes on a little further down.
        resumed = places[(places >= self.copied_to) & (places < self.copied_to + NEARBY)]
        if self.copied_to and len(resumed):
            place, self.confidence = int(resumed[0]), matched + 2
        if matched >= 12:
            self.copied_to = place
        return tokens[place + 1 :][:LONGEST_DRAFT]

    def worthwhile(self, continuation: list[int], known: int) -> list[int]:
        """As much of it as gives the most tokens for the time, in a batch that starts with `known` other tokens."""
        known_cost = np.interp(known, list(self.costs), list(self.costs.values()))
        best_length, best_rate = 0, 1.0
        for size, cost in self.costs.items():
            length = size - known
            if 0 < length <= len(continuation):
                expected = 1 + sum(self.confidence / (self.confidence + n) for n in range(1, length + 1))
                rate = expected / (1 + cost - known_cost)
                if rate > best_rate:
                    best_length, best_rate = length, rate
        return continuation[:best_length]
