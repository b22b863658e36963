"""`tally compile`."""


def compile_() -> None:
    """Compile the games and the learners now, instead of at first use.

    The compiled code is cached on disk. Run this command when you build a container image or set up a cluster.
    """
    from tally_agents.api.compilation import fill_cache

    print(f"The kernels are in {fill_cache(progress=True)}")
