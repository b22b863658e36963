# The shipped `champion`, from nothing.
version: 1
game: tens
env:
  num_players: 2  # for the evaluations; self_play sets the tables that it trains at
algorithm: td
threads: 2
total_timesteps: 50_000_000
n_envs: 4096
policy:
  layers: [96, 64]
td:
  n_steps: 32
  batch_size: 1024
  learning_rate: 3e-3
  weight_decay: 0.02
  tau: 0.04
  exploration: 3
self_play:
  table_sizes: [2, 2, 2, 2, 2, 2, 3, 4, 4, 5, 6, 8]
  rounds: [10, 10, 4, 2, 1, 30]
  opponents: {current: 5, greedy: 1}
evaluation:
  every: 50_000_000  # luck would choose among several
  games: 2_000
