"""The agent for an `afterstate` network that PPO has trained in Tens, which also has a distribution over actions."""

import numpy as np

from tally_agents.compiled.agent import CompiledPolicy
from tally_agents.compiled.perceptron import values
from tally_agents.envs.afterstates import Moves
from tally_agents.games.tens.agents.input_checks import playable
from tally_agents.games.tens.champion_network.agent import WinProbabilityAgent
from tally_agents.games.tens.champion_network.level_games import level_games
from tally_agents.games.tens.champion_network.turns import SHORTLIST, turns
from tally_env.core.types import Array
from tally_env.tens import observation as layout
from tally_env.tens.rules import EXCHANGING, NUM_ACTIONS


class TurnPolicyAgent(WinProbabilityAgent, CompiledPolicy):
    """Plays its best turn, or samples from the policy. It rates actions by the probability of winning."""

    def scores(self, observations: Array, masks: Array) -> Array:
        """Return each action's logit. The policy chooses whole turns, so a lay has the probability of all its turns."""
        observations, masks = playable(observations, masks)
        listed = turns(observations, masks, SHORTLIST)
        logits = self._logits(observations, masks, listed.moves)
        level = level_games(observations, masks, listed)
        if len(level.rows):
            level_moves = turns(level.observations, level.masks, SHORTLIST).moves
            logits[level.rows] = self._logits(level.observations, level.masks, level_moves)
        return logits

    def _logits(self, observations: Array, masks: Array, moves: Moves) -> Array:
        positions = np.repeat(np.arange(len(masks)), np.diff(moves.offsets))  # by turn
        turn_values = moves.baselines / moves.scales[positions] + values(self.rater, moves.inputs, None)
        lays, exchanges = np.divmod(moves.actions, NUM_ACTIONS)
        is_exchanging = observations[positions, layout.PHASE] == EXCHANGING
        actions = np.where(is_exchanging, exchanges, lays)
        logits = np.full(masks.shape, -np.inf, np.float32)
        np.logaddexp.at(logits, (positions, actions), self.stored.sharpness * turn_values)
        return np.where(masks, logits, -np.inf)
