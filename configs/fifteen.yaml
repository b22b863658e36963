# The long run of PPO that made the built-in agent `ppo`.
# It comes close to perfect play in under 20 minutes on two cores, with no torch.
version: 1
game: fifteen
threads: 2
total_timesteps: 200_000_000
n_envs: 4096
policy:
  kind: afterstate
  layers: [192, 64]
ppo:
  n_steps: 8
  batch_size: 4096
  n_epochs: 1
  learning_rate: 0.004
  gae_lambda: 0.4
  ent_coef: 0.05
  vf_coef: 6
  prune_below: 0.2
  optimizer: muon
evaluation:
  every: 40_000_000
  games: 50_000
