"""Proximal policy optimisation (Schulman and others, 2017) with action masks."""

from typing import Any

from tally_agents.algorithms.afterstate import POLICY_KIND
from tally_agents.algorithms.ppo.compiled import CompiledPPO
from tally_agents.algorithms.ppo.settings import PPOSettings, in_torch
from tally_agents.algorithms.torch_algorithm import GamesStayOnCpuError, TorchAlgorithm
from tally_agents.core.config import Config
from tally_agents.core.game import Game
from tally_agents.core.learner import Algorithm, Learner, Task
from tally_agents.errors import TallyError
from tally_env.core.checks import InputError


class PPO(TorchAlgorithm):
    """`algorithm: ppo`, in torch. This trains every policy that `CompiledPPO` does not."""

    section = PPOSettings
    can_play_every_seat = True

    @classmethod
    def for_config(cls, config: Config, game: Game) -> Algorithm:
        """Choose between the learner inside the engine and the one in torch."""
        algorithm = cls(config, game)
        is_for_a_gpu = config.names_a_gpu and POLICY_KIND in game.policies.kinds
        if config.policy.kind != POLICY_KIND or algorithm.settings.learner == "torch" or is_for_a_gpu:
            return algorithm
        return CompiledPPO(config, game)

    def as_once_stored(self) -> Config:
        """Release 0.1 had only the learner in torch, and a run must go on with the optimizer that it stored."""
        return self.config if "learner" in self.settings.model_fields_set else self.completed()

    def completed(self) -> Config:
        """Record that torch trains an `afterstate` policy, so that a resume on another device does the same."""
        return in_torch(self.config) if self.config.policy.kind == POLICY_KIND else self.config

    def check(self) -> None:
        if self.config.policy.kind == POLICY_KIND and POLICY_KIND not in self.game.policies.kinds:
            raise TallyError(f"ppo.learner 'torch' cannot train policy.kind {POLICY_KIND!r} in {self.game.title}")
        super().check()
        rollout_size = self.config.n_envs * self.settings.n_steps
        if rollout_size % self.settings.batch_size == 1:  # the advantage of a single step cannot be normalised
            raise TallyError(
                f"ppo.batch_size leaves a minibatch of one step in a rollout of n_envs * ppo.n_steps = {rollout_size}: "
                "choose another size"
            )

    def learner(self, task: Task) -> Learner:
        from tally_agents.algorithms.ppo.every_seat_learner import EverySeatPPOLearner
        from tally_agents.algorithms.ppo.recurrent_learner import RecurrentPPOLearner
        from tally_agents.algorithms.ppo.torch_learner import TorchPPOLearner

        is_recurrent = hasattr(task.network, "initial_state")
        if not self.config.plays_every_seat:
            return (RecurrentPPOLearner if is_recurrent else TorchPPOLearner)(task, self.settings)
        if is_recurrent:
            raise TallyError(
                "ppo trains a recurrent network on one seat only: leave out self_play.seats, "
                "or use policy.frame_stack instead"
            )
        return EverySeatPPOLearner(task, self.settings)

    def start_on_gpu(self, network: Any, seed: int) -> tuple[Learner, Any]:
        from tally_agents.algorithms.ppo.gpu_learner import GpuEpisodes, GpuPPOLearner

        config = self.config
        make_batch = self.game.training.gpu_engine
        if hasattr(network, "initial_state"):
            raise GamesStayOnCpuError("a recurrent network needs the CPU's engine")
        if make_batch is None:
            raise GamesStayOnCpuError(f"{self.game.title} has no GPU engine for these options")
        try:
            batch = make_batch(config.n_envs, config.device)
            episodes: Any = GpuEpisodes(batch, config.masking, config.illegal_penalty)
        except InputError as error:  # its message says what this machine lacks
            raise GamesStayOnCpuError(error) from error
        episodes.reset(seed)
        return GpuPPOLearner(Task(config, network, episodes), self.settings), episodes
