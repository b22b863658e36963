"""A round of Tens written the slow, obvious way, to check the kernels against."""

from functools import cache
from itertools import combinations


def worth(cards):
    return sum(card % 13 + 1 for card in cards)


def penalty(cards):
    return sum(10 if card % 13 == 0 else card % 13 + 1 for card in cards)


def one_suit(cards):
    return len({card // 13 for card in cards}) == 1


@cache
def best_split(cards):
    """The best score over every partition into selections."""
    scores = [0] if not cards else []
    for size in range(len(cards)):
        for others in combinations(range(1, len(cards)), size):
            part = [cards[i] for i in (0, *others)]
            if worth(part) % 10 == 0:
                rest = tuple(card for i, card in enumerate(cards) if i and i not in others)
                scores.append(worth(part) * (2 if size and one_suit(part) else 1) + best_split(rest))
    return max(scores)


def score(cards, stack_bonuses=False):
    if len(cards) < 10:
        return best_split(tuple(cards))
    return (3 if one_suit(cards) else 2) * (best_split(tuple(cards)) if stack_bonuses else worth(cards))


class PlainRound:
    def __init__(self, deck, players, first, max_turns=40, stack_bonuses=False):
        self.hands = [sorted(deck[10 * seat : 10 * seat + 10]) for seat in range(players)]
        self.stock, self.pile, self.laid = list(deck[10 * players :]), [], []
        self.points, self.turns = [0] * players, [0] * players
        self.mover, self.laying, self.over = first, True, False
        self.max_turns, self.stack_bonuses = max_turns, stack_bonuses

    def chosen(self, action):
        return [card for slot, card in enumerate(self.hands[self.mover]) if action >> slot & 1]

    def legal(self):
        size = len(self.hands[self.mover])
        if self.laying:
            return [action for action in range(2**size) if worth(self.chosen(action)) % 10 == 0]
        return [*range(1024, 1024 + size), 1034]

    def play(self, action, shuffled):
        """`shuffled` puts the discards in the order of a new stock."""
        hand = self.hands[self.mover]
        if self.laying:
            cards = self.chosen(action)
            self.points[self.mover] += score(cards, self.stack_bonuses)
            for card in cards:
                hand.remove(card)
                self.laid.append(card)
            waiting = [card for cards in (*self.hands, self.stock, self.pile) for card in cards]
            stuck = all(len(h) == 1 for h in self.hands) and all(card % 13 != 9 for card in waiting)
            self.over = not hand or stuck
        else:
            if action != 1034:
                if not self.stock:
                    self.stock, self.pile = shuffled(self.pile), []
                self.pile.append(hand.pop(action - 1024))
                hand[:] = sorted([*hand, self.stock.pop(0)])
            self.turns[self.mover] += 1
            self.mover = (self.mover + 1) % len(self.hands)
            self.over = min(self.turns) == self.max_turns
        self.laying = not self.laying

    def scores(self):
        return [points - penalty(hand) for points, hand in zip(self.points, self.hands, strict=True)]
