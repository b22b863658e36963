"""`python -m tally_agents` is `tally`."""

from tally_agents.cli import main

main()
