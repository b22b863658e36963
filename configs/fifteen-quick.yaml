# Tally Fifteen in about two minutes on a CPU.
version: 1
game: fifteen
total_timesteps: 4_000_000
n_envs: 512
policy:
  kind: mlp
  layers: [128, 128]
ppo:
  n_steps: 16
  batch_size: 1024
  n_epochs: 2
  learning_rate: 2e-3
  gae_lambda: 0.7
evaluation:
  every: 500_000
  games: 5_000
