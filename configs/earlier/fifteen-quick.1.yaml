# Runs and sweeps that have these settings resume by the name fifteen-quick.
version: 1
game: fifteen
total_timesteps: 3_000_000
n_envs: 512
policy:
  kind: afterstate
  layers: [64, 32]
ppo:
  n_steps: 8
  batch_size: 512
  n_epochs: 1
  learning_rate: 3e-3
  gae_lambda: 0.3
  ent_coef: 0.1
  vf_coef: 6
evaluation:
  every: 500_000
  games: 5_000
