"""Run every benchmark, each in a process of its own, and rewrite the tables and the chart in docs/speed.md.

`make bench` runs this in the peers' environment, with the Python that has tally-env as its first argument. Any further
arguments are the SECTIONS to run; by default all are.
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

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
SIZES = (4096, 40_000, 400_000)
GAMES = {"fifteen": "Tally Fifteen", "tens": "Tens"}
PEERS = {
    "Pgx Leduc, batch": ("pgx", "leduc_holdem"),
    "Pgx 2048, batch": ("pgx", "2048"),
    "Gymnasium CartPole, batch, no masks": ("cartpole",),
    "OpenSpiel Crazy Eights": ("open_spiel", "crazy_eights"),
    "OpenSpiel Solitaire": ("open_spiel", "solitaire"),
    "OpenSpiel Gin Rummy": ("open_spiel", "gin_rummy"),
    "RLCard Uno": ("rlcard", "uno"),
    "PettingZoo Leduc": ("pettingzoo_leduc",),
    "Gymnasium Blackjack": ("blackjack",),
}
# Each of our benchmarks, and the peers that it is set beside.
MATCHES = {
    "Tally Fifteen, batch": (
        ("batch", "fifteen"),
        ["Pgx Leduc, batch", "Pgx 2048, batch", "Gymnasium CartPole, batch, no masks"],
    ),
    "Tens, batch, all four seats": (("batch", "tens"), ["OpenSpiel Crazy Eights", "OpenSpiel Gin Rummy"]),
    "Tally Fifteen, gym.make": (("single", "TallyFifteen-v0"), ["OpenSpiel Solitaire", "Gymnasium Blackjack"]),
    "Tens, PettingZoo": (("aec",), ["RLCard Uno", "PettingZoo Leduc"]),
}
LEARNERS = {"fifteen-td": "td", "fifteen-quick": "Our PPO", "fifteen-sb3": "Stock MaskablePPO"}  # by their configs
OPTIMUM, NEAR_OPTIMAL = 1637.9, 1621.5
TURNS = 3


def measure(script: str, name: str, *args: object):
    python = sys.executable if script == "peers" else sys.argv[1]
    command = [python, HERE / f"{script}.py", name, *map(json.dumps, args)]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    print(name, *args, result, file=sys.stderr)
    return result


def short(rate: float) -> str:
    return f"{rate / 1e6:.3g}M" if rate >= 999_500 else f"{rate / 1e3:.3g}k"


def table(*rows: tuple[object, ...]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def chart(ours: dict[str, float], peers: dict[str, float]) -> None:
    rates = dict(sorted((ours | peers).items(), key=lambda item: item[1]))
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.subplots()
    colours = ["#17753c" if name in ours else "#9aa3ad" for name in rates]
    axes.hlines(list(rates), 1e3, list(rates.values()), "#e1e5e9", linewidth=1)
    axes.scatter(list(rates.values()), list(rates), 60, colours, zorder=2)
    for name, rate in rates.items():
        axes.annotate(short(rate), (rate, name), (8, -3), textcoords="offset points", fontsize=9)
    axes.set(xscale="log", xlim=(1e3, 4 * max(rates.values())), xlabel="Steps a CPU-second on one core (log scale)")
    axes.set_title("tally-env (green) beside its peers. The games differ.", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cpu = model[1] if model else platform.machine()
    return f"Measured on {os.cpu_count()} cores of {cpu}, {platform.system()}, Python {platform.python_version()}."


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"


def ratio_table() -> str:
    """We take turns with each peer, since a shared machine's speed drifts."""
    ours, peers, rows = {}, {}, []
    for name, (call, rivals) in MATCHES.items():
        own = []
        for peer in rivals:
            turns = [(measure("engine", *call), measure("peers", *PEERS[peer])) for _ in range(TURNS)]
            own += [mine for mine, _ in turns]
            peers[peer] = statistics.median(theirs for _, theirs in turns)
            rows.append((name, peer, spread([mine / theirs for mine, theirs in turns])))
        ours[name] = statistics.median(own)
    chart(ours, peers)
    cells = [(f"**{name}**", short(ours[name]), peer, short(peers[peer]), ratio) for name, peer, ratio in rows]
    return table(("Ours", "Steps a CPU-second", "Peer", "Steps a CPU-second", "Ratio, and its range"), *cells)


def scaling_table() -> str:
    batches = {(game, size): measure("engine", "batch_costs", game, size) for game in GAMES for size in SIZES}
    scaling = []
    for (game, size), result in batches.items():
        times = (f"{1e9 / result[key]:.0f}" for key in ("rate", "limit"))
        gains = measure("engine", "threads", game, size)
        gain = spread(gains) if gains else "Not split"
        scaling.append((GAMES[game], f"{size:,}", *times, f"{result['bytes']:,.0f}", gain))
    return table(("Batch", "Games", "ns a step", "ns to write the outputs", "Bytes a game", "Two threads"), *scaling)


def task_table() -> str:
    rows = []
    for game, title in GAMES.items():
        ours, stock = measure("training", "ppo", game).values()
        rows.append(
            (f"PPO on {title}", f"{short(ours)} steps a CPU-second, {ours / stock:.1f}x stock ({short(stock)})")
        )
    rows.append(("Tens self-play, `tens.yaml`", f"{short(measure('training', 'self_play'))} steps a second"))
    rows.append(("`tally evaluate tens-first --games 1000000`", f"{measure('engine', 'million_games'):.1f} s"))
    for name in ("TallyFifteen-v0", "Tens-v1"):
        times = measure("engine", "first_step", name)
        rows.append((f"Import to first step, `{name}`", f"{times['warm']:.2f} s warm, {times['cold']:.1f} s cold"))
    return table(("Task", "Result"), *rows)


def learning_table() -> str:
    """The learners take turns, seed by seed."""
    curves = {name: [] for name in LEARNERS}
    for seed in range(TURNS):
        for config in LEARNERS:
            curves[config].append(measure("learning", "curve_of", config, seed))
    learning_chart(curves)
    rows = []
    for name, runs in curves.items():
        times = [next((seconds for seconds, score in run if score >= NEAR_OPTIMAL), math.inf) for run in runs]
        spelt = [f"{seconds:.1f} s" if seconds < math.inf else "never" for seconds in sorted(times)]
        time = f"**{spelt[TURNS // 2]}** ({spelt[0]} to {spelt[-1]})"
        if min(times) == math.inf:
            time = f"Not within its {statistics.median(run[-1][0] for run in runs):.0f} s"
        scores = ", ".join(f"{run[-1][1]:,.1f}" for run in runs)
        rows.append((f"{LEARNERS[name]}, `{name}`", time, scores))
    return table(("Learner", "Time to 99%: median and range", "Final scores, each ± 0.8"), *rows)


def learning_chart(curves: dict[str, list[list[tuple[float, float]]]]) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for (name, runs), colour in zip(curves.items(), ("#17753c", "#1f5fbf", "#b4530a"), strict=True):
        for index, run in enumerate(runs):
            axes.plot(*zip(*run, strict=True), color=colour, label=None if index else LEARNERS[name])
    for score, label, style in ((OPTIMUM, "Perfect play", "-"), (NEAR_OPTIMAL, "99%", "--")):
        axes.axhline(score, color="#4d5862", linestyle=style, linewidth=0.8)
        axes.annotate(label, (0.01, score), (0, 3), xycoords=("axes fraction", "data"), textcoords="offset points")
    axes.set(xscale="log", ylim=(1450, 1655), xlabel="Seconds of training (log scale)", ylabel="Mean score")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_title(f"Tally Fifteen on two cores, {TURNS} seeds each", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(curves), frameon=False)
    figure.savefig(DOCS / "images" / "learning.png", dpi=110)


SECTIONS = {"learning": learning_table, "peers": ratio_table, "batches": scaling_table, "tasks": task_table}

if __name__ == "__main__":
    page = DOCS / "speed.md"
    for section in sys.argv[2:] or SECTIONS:
        print(results := f"{SECTIONS[section]()}\n\n{machine()}\n")
        page.write_text(
            re.sub(rf"(?s)(?<=<!-- {section} -->\n).*?(?=<!-- end -->)", results, page.read_text(), count=1)
        )
