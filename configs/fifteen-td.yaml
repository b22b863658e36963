# Tally Fifteen to 99% of the optimum in seconds, with no torch.
version: 1
game: fifteen
algorithm: td
threads: 2
total_timesteps: 3_000_000
n_envs: 4096
policy:
  layers: [64, 32]
td:
  n_steps: 16
  batch_size: 512
  learning_rate: 4e-3
  exploration: 15
evaluation:
  every: 1_000_000
  games: 4_000
