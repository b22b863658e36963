"""Run every benchmark, each in a process of its own, and rewrite the tables and the charts in docs/speed.md.

`make bench` runs this in the virtual environment of the peers, which are the libraries that we compare with. The first
argument is the Python that has tally-env. Any further arguments are the SECTIONS to run, and the default is all.
"""

import json
import math
import os
import platform
import re
import statistics
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

from timing import NEAR_OPTIMAL, median_and_range

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
BATCH_SIZES = (4096, 40_000, 400_000)
GAMES = {"fifteen": "Tally Fifteen", "tens": "Tens"}
# For each peer, the function in peers.py that times it, and that function's arguments.
PEERS = {
    "Pgx Leduc, batch": ("pgx", "leduc_holdem"),
    "Pgx 2048, batch": ("pgx", "2048"),
    "EnvPool Blackjack, batch, no masks": ("envpool", "Blackjack-v1"),
    "EnvPool Kuhn, batch": ("envpool", "KuhnPoker-v1"),
    "EnvPool Leduc, batch": ("envpool", "LeducHoldem-v1"),
    "EnvPool Sparrow Mahjong, batch": ("envpool", "SparrowMahjong-v1"),
    "Gymnasium CartPole, batch, no masks": ("cartpole",),
    "OpenSpiel Crazy Eights": ("open_spiel", "crazy_eights"),
    "OpenSpiel Solitaire": ("open_spiel", "solitaire"),
    "OpenSpiel Gin Rummy": ("open_spiel", "gin_rummy"),
    "RLCard Uno": ("rlcard", "uno"),
    "PettingZoo Leduc": ("pettingzoo_leduc",),
    "Gymnasium Blackjack": ("blackjack",),
}
# For each of our environments, its function in engine.py with the arguments, and the peers that it is compared with.
COMPARISONS = {
    "Tally Fifteen, batch": (
        ("batch", "fifteen"),
        [
            "Pgx Leduc, batch",
            "Pgx 2048, batch",
            "EnvPool Blackjack, batch, no masks",
            "EnvPool Kuhn, batch",
            "EnvPool Leduc, batch",
            "Gymnasium CartPole, batch, no masks",
        ],
    ),
    "Tens, batch, all four seats": (
        ("batch", "tens"),
        ["EnvPool Sparrow Mahjong, batch", "OpenSpiel Crazy Eights", "OpenSpiel Gin Rummy"],
    ),
    "Tally Fifteen, gym.make": (("single", "TallyFifteen-v0"), ["OpenSpiel Solitaire", "Gymnasium Blackjack"]),
    "Tens, PettingZoo": (("aec",), ["RLCard Uno", "PettingZoo Leduc"]),
}
# For each config in the learning figure, the name of its learner and the colour of its curves.
LEARNERS = {
    "fifteen-quick": ("Our compiled PPO", "#17753c"),
    "fifteen-td": ("td", "#8a4fbf"),
    "fifteen-torch": ("Our PPO in torch", "#1f5fbf"),
    "fifteen-sb3": ("SB3 MaskablePPO", "#b4530a"),
}
OPTIMUM = 1637.9  # the mean score of perfect play in Tally Fifteen
REPEATS = 3  # of each measurement
CHART_ROW_INCHES = 0.3  # the height of each environment's row in the speed chart
CHART_MARGIN_INCHES = 0.9  # for that chart's title and axis


def measure(script: str, name: str, *args: object):
    """Run the function `name` of a benchmark script in a new process, and return its result."""
    python = sys.executable if script == "peers" else sys.argv[1]
    command = [python, HERE / f"{script}.py", name, *map(json.dumps, args)]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    print(name, *args, result, file=sys.stderr)
    return result


def format_rate(rate: float) -> str:
    """Write a rate to three significant figures, as in 8.37M or 126k."""
    return f"{rate / 1e6:.3g}M" if rate >= 999_500 else f"{rate / 1e3:.3g}k"


def markdown_table(*rows: tuple[object, ...]) -> str:
    """Return a Markdown table whose first row is its header."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def speed_chart(ours: dict[str, float], peers: dict[str, float]) -> None:
    """Draw the rate of every environment in docs/images/speed.png."""
    rates = dict(sorted((ours | peers).items(), key=lambda item: item[1]))
    height = CHART_MARGIN_INCHES + CHART_ROW_INCHES * len(rates)
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = figure.subplots()
    colours = ["#17753c" if name in ours else "#9aa3ad" for name in rates]
    axes.hlines(list(rates), 1e3, list(rates.values()), "#e1e5e9", linewidth=1)
    axes.scatter(list(rates.values()), list(rates), 60, colours, zorder=2)
    for name, rate in rates.items():
        axes.annotate(format_rate(rate), (rate, name), (8, -3), textcoords="offset points", fontsize=9)
    axes.set(xscale="log", xlim=(1e3, 4 * max(rates.values())), xlabel="Steps a CPU-second on one core (log scale)")
    axes.set_title("tally-env (green) beside its peers. The games differ.", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


def machine() -> str:
    """Return a sentence that describes this machine."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cpu = model[1] if model else platform.machine()
    return (
        f"The machine had {os.cpu_count()} cores of {cpu}, {platform.system()} and Python {platform.python_version()}."
    )


def peer_table() -> str:
    """Compare our environments with their peers. The two are timed alternately, since a machine's speed drifts."""
    ours, peers, rows = {}, {}, []
    for name, (benchmark, peer_names) in COMPARISONS.items():
        our_rates = []
        for peer in peer_names:
            pairs = [(measure("engine", *benchmark), measure("peers", *PEERS[peer])) for _ in range(REPEATS)]
            our_rates += [our_rate for our_rate, _ in pairs]
            peers[peer] = statistics.median(peer_rate for _, peer_rate in pairs)
            ratios = [our_rate / peer_rate for our_rate, peer_rate in pairs]
            rows.append((name, peer, median_and_range(ratios)))
        ours[name] = statistics.median(our_rates)
    speed_chart(ours, peers)
    cells = [
        (f"**{name}**", format_rate(ours[name]), peer, format_rate(peers[peer]), ratio) for name, peer, ratio in rows
    ]
    return markdown_table(
        ("Ours", "Steps per CPU-second", "Peer", "Steps per CPU-second", "Ratio, and its range"), *cells
    )


def scaling_table() -> str:
    """Measure how a batch's speed and memory depend on its size, and what a second thread adds."""
    batches = {(game, size): measure("engine", "batch_costs", game, size) for game in GAMES for size in BATCH_SIZES}
    rows = []
    for (game, size), result in batches.items():
        nanoseconds = (f"{1e9 / result[key]:.0f}" for key in ("rate", "limit"))
        speed_ups = measure("engine", "threads", game, size)
        speed_up = median_and_range(speed_ups) if speed_ups else "Not split"
        rows.append((GAMES[game], f"{size:,}", *nanoseconds, f"{result['bytes']:,.0f}", speed_up))
    return markdown_table(
        ("Batch", "Games", "ns per step", "ns to write the outputs", "Bytes per game", "Two threads"), *rows
    )


def task_table() -> str:
    """Measure the speed of training, of evaluation, and of starting up."""
    rows = []
    for game, title in GAMES.items():
        rates = measure("training", "ppo", game)
        ours, sb3 = rates["ours"], rates["sb3"]
        result = f"{format_rate(ours)} steps per CPU-second, {ours / sb3:.1f}x SB3's MaskablePPO ({format_rate(sb3)})"
        rows.append((f"PPO on {title}", result))
    rows.append(("Tens self-play, `tens.yaml`", f"{format_rate(measure('training', 'self_play'))} steps per second"))
    rows.append(("`tally evaluate tens-first --games 1000000`", f"{measure('engine', 'million_games'):.1f} s"))
    for name in ("TallyFifteen-v0", "Tens-v1"):
        times = measure("engine", "first_step", name)
        rows.append((f"Import to first step, `{name}`", f"{times['warm']:.2f} s warm, {times['cold']:.1f} s cold"))
    return markdown_table(("Task", "Result"), *rows)


def seconds_to_near_optimal(curve: list[tuple[float, float]]) -> float:
    """Return the time of a learning curve's first score that reaches NEAR_OPTIMAL, or infinity if none does."""
    return next((seconds for seconds, score in curve if score >= NEAR_OPTIMAL), math.inf)


def learning_table() -> str:
    """Measure how soon each learner plays nearly optimally. Every learner runs one seed before any runs the next."""
    curves = {name: [] for name in LEARNERS}
    for seed in range(REPEATS):
        for config in LEARNERS:
            curves[config].append(measure("learning", "curve_of", config, seed))
    learning_chart(curves)
    rows = []
    for name, runs in curves.items():
        times = sorted(map(seconds_to_near_optimal, runs))
        final_points = [run[-1] for run in runs]
        if times[0] == math.inf:
            summary = f"Not reached in the run of {statistics.median(seconds for seconds, _ in final_points):.0f} s"
        else:
            texts = [f"{seconds:.2f} s" if seconds < math.inf else "never" for seconds in times]
            summary = f"**{texts[REPEATS // 2]}** ({texts[0]} to {texts[-1]})"
        scores = ", ".join(f"{score:,.1f}" for _, score in final_points)
        learner, _ = LEARNERS[name]
        rows.append((f"{learner}, `{name}`", summary, scores))
    return markdown_table(("Learner", "Time to 99%: median and range", "Final scores, each ± 0.8"), *rows)


def learning_chart(curves: dict[str, list[list[tuple[float, float]]]]) -> None:
    """Draw each learner's curves, one for each seed, in docs/images/learning.png."""
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for name, runs in curves.items():
        learner, colour = LEARNERS[name]
        for index, run in enumerate(runs):
            axes.plot(*zip(*run, strict=True), color=colour, label=None if index else learner)
    for score, label, style in ((OPTIMUM, "Perfect play", "-"), (NEAR_OPTIMAL, "99%", "--")):
        axes.axhline(score, color="#4d5862", linestyle=style, linewidth=0.8)
        axes.annotate(label, (0.01, score), (0, 3), xycoords=("axes fraction", "data"), textcoords="offset points")
    axes.set(xscale="log", ylim=(1450, 1655), xlabel="Seconds of training (log scale)", ylabel="Mean score")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_title(f"Tally Fifteen on two cores, {REPEATS} seeds each", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(curves), frameon=False)
    figure.savefig(DOCS / "images" / "learning.png", dpi=110)


SECTIONS = {"learning": learning_table, "peers": peer_table, "batches": scaling_table, "tasks": task_table}

if __name__ == "__main__":
    page = DOCS / "speed.md"
    for section in sys.argv[2:] or SECTIONS:
        results = f"{SECTIONS[section]()}\n\n{machine()}\n"
        print(results)
        between_markers = rf"(?s)(?<=<!-- {section} -->\n).*?(?=<!-- end -->)"
        page.write_text(re.sub(between_markers, results, page.read_text(), count=1))
