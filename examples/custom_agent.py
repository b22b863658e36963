"""An agent of your own. Run this file, or from its folder: tally evaluate custom_agent:SaveTheLowCards"""

import numpy as np

import tally_agents
from tally_env.fifteen import GROUPS, decode


class SaveTheLowCards:
    """Tens can only leave with cards worth 5, so spend those sparingly while many tens are still in play."""

    def act(self, observations, masks):
        view = decode(observations)
        tens_left = view.board[:, 9:] + view.deck[:, 9:]
        low_worth = GROUPS[:, :5] @ np.arange(1, 6)
        appeal = 40 * GROUPS[:, 9] + GROUPS.sum(axis=1) ** 2 - 0.4 * tens_left * low_worth
        return np.where(masks, appeal, -np.inf).argmax(axis=1)


if __name__ == "__main__":
    print(tally_agents.evaluate(SaveTheLowCards(), games=5000))
