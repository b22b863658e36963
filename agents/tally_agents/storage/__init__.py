"""The stored formats: settings files, run folders, checkpoints and replays."""
