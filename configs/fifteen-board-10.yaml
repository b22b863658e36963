# PPO on a board of ten cards, a harder variant.
# The bonus is at stake in every game. It takes under half a minute on a CPU.
version: 1
game: fifteen
env:
  board_size: 10
total_timesteps: 4_000_000
n_envs: 512
policy:
  kind: afterstate
  layers: [64, 32]
ppo:
  n_steps: 8
  batch_size: 512
  n_epochs: 1
  learning_rate: 3e-3
  gae_lambda: 0.6
  ent_coef: 0.1
  vf_coef: 2
evaluation:
  every: 500_000
  games: 5_000
