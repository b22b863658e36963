"""Exports a trained `mlp` policy as a Stable-Baselines3 model, for `tally export`."""

from pathlib import Path

from tally_agents.api.configs import algorithm_in
from tally_agents.api.games import DEFAULT_GAME, GAMES
from tally_agents.api.loading import checkpoint_of
from tally_agents.envs.episodes import Episodes
from tally_agents.errors import TallyError, require_extra
from tally_agents.storage.outputs import require_outputs, write_output

DEFAULT_GAMMA = 0.99  # as in Stable-Baselines3


def export(spec: str, path: Path) -> None:
    """Write a run, a checkpoint or a built-in agent as a MaskablePPO model, with a record of how it was trained."""
    if path.suffix.lower() != ".zip":
        raise TallyError(f"tally export writes a Stable-Baselines3 .zip, not {path.suffix}: rename {path}")
    require_outputs({"export": path})
    # The game only matters for finding a built-in agent. A checkpoint records the game that it was trained on.
    game_class = next((game for game in GAMES.values() if spec in game.built_ins), GAMES[DEFAULT_GAME])
    checkpoint = checkpoint_of(spec, game_class())
    algorithm = algorithm_in(checkpoint)
    if (design := algorithm.design) is None:
        raise TallyError(f"{spec} is already a Stable-Baselines3 model: its run folder has best.zip")
    if design.kind != "mlp":
        reason = "MaskablePPO's MlpPolicy can only hold a policy of kind 'mlp'"
        raise TallyError(f"{spec} has policy.kind {design.kind!r}, which cannot be exported: {reason}")
    if design.preprocesses:
        reason = "a MaskablePPO model holds neither, so it would play differently"
        raise TallyError(f"{spec} has policy.normalize or policy.frame_stack, and cannot be exported: {reason}")
    require_extra("train", "tally export")
    from sb3_contrib import MaskablePPO

    from tally_agents.networks.network import ACTIVATIONS
    from tally_agents.networks.random_state import preserving_random_state
    from tally_agents.networks.torch_defaults import torch_defaults
    from tally_agents.networks.weights import load_weights
    from tally_agents.sb3.training_record import recorded_zip
    from tally_agents.sb3.vec_env import TrainingVecEnv

    policy_kwargs = {"net_arch": design.layers, "activation_fn": ACTIVATIONS[design.activation]}
    gamma = getattr(algorithm.settings, "gamma", algorithm.config.algorithm_args.get("gamma", DEFAULT_GAMMA))
    env = TrainingVecEnv(Episodes(algorithm.game.training.engine(1)))
    with torch_defaults(), preserving_random_state():
        model = MaskablePPO("MlpPolicy", env, gamma=gamma, policy_kwargs=policy_kwargs, device="cpu")  # type: ignore[arg-type]
        load_weights(model.policy, checkpoint.section("policy"), checkpoint.path)
        model.num_timesteps = checkpoint.header.timesteps
        # `require_outputs` lets an export overwrite an earlier one, which it knows by this key at the file's start.
        model.__dict__ = {"exported_by": "tally-env"} | vars(model)
        content = recorded_zip(model, checkpoint.header.config, checkpoint.header.method)
    write_output(path, content)
