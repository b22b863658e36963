"""Tally Fifteen written the slow, obvious way, to check the kernels against."""

from itertools import combinations


def value(card):
    return 0 if card is None else min(card % 13 + 1, 10)


class PlainFifteen:
    def __init__(self, deck, board_size):
        self.board, self.deck = list(deck[:board_size]), list(deck[board_size:])
        self.picked, self.score = set(), 0

    def values(self):
        return [value(card) for card in self.board]

    def counts(self, cards):
        return tuple([value(card) for card in cards].count(v) for v in range(1, 11))

    def sets(self):
        """Every set of slots worth 15."""
        values = self.values()
        slots = [slot for slot in range(len(values)) if values[slot]]
        most = max(n for n in range(len(slots) + 1) if sum(sorted(filter(None, values))[:n]) <= 15)
        found = (set(c) for n in range(2, most + 1) for c in combinations(slots, n) if sum(values[s] for s in c) == 15)
        return list(found)

    def clear(self, slots):
        points = 10 * len(slots) ** 2
        for slot in sorted(slots):
            self.board[slot] = self.deck.pop(0) if self.deck else None
            if self.board[slot] is not None and not self.deck:
                points += 300
        self.score += points
        return points

    def tap(self, slot):
        self.picked ^= {slot}
        total = sum(self.values()[s] for s in self.picked)
        if total < 15:
            return 0
        picked, self.picked = self.picked, set()
        return self.clear(picked) if total == 15 else 0
