"""Information-set Monte Carlo tree search for one round of Tens, from public names alone. Argument: iterations a move.

Each iteration samples a state that fits what the player sees. A node is what its mover sees, so no seat peeks.
"""

import sys

import numpy as np

import tally_agents
from tally_env.tens import TensBatch, sample_states

TABLE = {"num_players": 2, "rounds": 1}
CHOICES = 3  # at each node: the actions that `expert` rates best
EXPLORATION = 40  # points


class Node:
    def __init__(self, ratings):
        best = np.argsort(-ratings)[:CHOICES]
        self.actions = best[np.isfinite(ratings[best])]
        self.visits, self.totals = np.zeros((2, len(self.actions)))

    def select(self):
        """The index of the action with the best upper confidence bound. An untried one comes first."""
        if not self.visits.all():
            return self.visits.argmin()
        return np.argmax(self.totals / self.visits + EXPLORATION * np.sqrt(np.log(self.visits.sum()) / self.visits))


class ISMCTS:
    def __init__(self, iterations=200, seed=0):
        self.iterations, self.rng = iterations, np.random.default_rng(seed)
        self.expert, self.greedy = tally_agents.load("expert", "tens"), tally_agents.load("greedy", "tens")
        self.world = TensBatch(1, reward="margin", **TABLE)

    def act(self, observations, masks):
        return np.array([self.search(observation) for observation in observations])

    def search(self, observation):
        tree = {}
        states = sample_states(np.tile(observation, (self.iterations, 1)), self.rng)
        for state in np.split(states, self.iterations):
            self.iterate(tree, state)
        root = tree[observation.tobytes()]
        return root.actions[root.visits.argmax()]

    def iterate(self, tree, state):
        """Go down the tree, add one node, let greedy finish the round, and credit each mover with its margin."""
        self.world.set_state(state)
        observations, info = self.world.observe(state)
        path, in_tree, over = [], True, [False]
        while not over[0]:
            if in_tree:
                in_tree = (key := observations.tobytes()) in tree
                if not in_tree:
                    tree[key] = Node(self.expert.rate(observations, info["action_mask"])[0])
                choice = tree[key].select()
                path.append((tree[key], choice, info["seat"][0]))
                actions = tree[key].actions[[choice]]
            else:
                actions = self.greedy.act(observations, info["action_mask"])
            observations, margins, over, _, info = self.world.step(actions)
        for node, choice, seat in path:
            node.visits[choice] += 1
            node.totals[choice] += margins[0, seat]


if __name__ == "__main__":
    agent = ISMCTS(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    print(tally_agents.evaluate([agent, "random"], "tens", games=2, against="greedy", **TABLE))
