"""Everything that needs torch or Stable-Baselines3. Nothing imports it before it is needed."""
