"""What all networks share. Everything here imports torch."""
