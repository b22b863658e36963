"""Draw rows of cards as terminal text or as a picture. Each game only says what lies where."""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tally_env.core.cards import RANK_NAMES, SUIT_NAMES
from tally_env.core.types import Array

GAP, BACK = -1, -2  # stand in for a card id: an empty slot, and a card lying face down
CARD_WIDTH, CARD_HEIGHT, MARGIN, LINE = 56, 76, 8, 24  # pixels
FELT, CHALK, GOLD = "#17553c", "#eef5ef", "#ffc94a"
ZOOM = 4  # cards are drawn larger, then shrunk, for smooth edges
Points = list[tuple[float, float]]
SIGNS: list[tuple[Points, Points]] = [  # for each suit, the centres of its discs and the corners of its polygon
    ([(0, -0.52), (-0.5, 0.18), (0.5, 0.18)], [(0, -0.4), (-0.4, 0.2), (0.4, 0.2)]),
    ([], [(0, -1), (0.8, 0), (0, 1), (-0.8, 0)]),
    ([(-0.45, -0.42), (0.45, -0.42)], [(-0.82, -0.12), (0, -0.45), (0.82, -0.12), (0, 0.95)]),
    ([(-0.43, 0.22), (0.43, 0.22)], [(-0.78, -0.1), (0, 0.3), (0.78, -0.1), (0, -1)]),
]


@dataclass(frozen=True)
class Pile:
    """Cards side by side, over an optional caption."""

    cards: tuple[int, ...]
    caption: str = ""
    picked: int = 0  # bit i highlights card i


@dataclass(frozen=True)
class Row:
    piles: tuple[Pile, ...]
    heading: str = ""


@dataclass(frozen=True)
class Scene:
    """A table. Its picture's size depends on `columns`, `captions` and the rows' headings, so frames match."""

    title: str
    rows: tuple[Row, ...]
    columns: int
    captions: bool = False


def draw(scene: Scene, mode: str) -> str | Array | None:
    """Render in one of Gymnasium's modes."""
    if mode == "rgb_array":
        return picture(scene)
    if mode == "ansi":
        return text(scene)
    encoding = sys.stdout.encoding or "utf-8"
    print(text(scene, sys.stdout.isatty()).encode(encoding, "replace").decode(encoding))
    return None


def text(scene: Scene, colour: bool = False) -> str:
    """The scene in box-drawing characters."""
    lines = [scene.title]
    for row in scene.rows:
        if row.heading:
            lines.append(row.heading)
        blocks = [_pile_text(pile, colour) for pile in row.piles if pile.cards]
        joined = ["  ".join(parts).rstrip() for parts in zip(*blocks, strict=True)]
        lines += joined[:3] + [caption for caption in joined[3:] if caption]
    return "\n".join(lines) + "\n"


def _pile_text(pile: Pile, colour: bool) -> list[str]:
    lines = ["", "", ""]
    for i, card in enumerate(pile.cards):
        face = "░░░" if card < 0 else f"{RANK_NAMES[card % 13]:<2}{SUIT_NAMES[card // 13]}"
        if colour and card // 13 in (1, 2):
            face = f"\x1b[31m{face}\x1b[0m"
        box = ("╔═══╗", f"║{face}║", "╚═══╝") if pile.picked >> i & 1 else ("╭───╮", f"│{face}│", "╰───╯")
        lines = [line + (" " * 5 if card == GAP else part) for line, part in zip(lines, box, strict=True)]
    return [*lines, pile.caption.center(5 * len(pile.cards))]


def picture(scene: Scene) -> Array:
    """The scene as an RGB array, with sides that video codecs accept."""
    step, row_height = CARD_WIDTH + MARGIN, CARD_HEIGHT + MARGIN + (LINE - 6) * scene.captions
    height = 2 * MARGIN + LINE + sum(row_height + LINE * bool(row.heading) for row in scene.rows)
    width = scene.columns * step + MARGIN
    image = Image.new("RGB", (width + -width % 16, height + -height % 16), FELT)
    pen, left = ImageDraw.Draw(image), MARGIN + -width % 16 // 2
    pen.text((left, MARGIN), scene.title, CHALK, _font(14))
    y = 2 * MARGIN + LINE
    for row in scene.rows:
        if row.heading:
            pen.text((left, y + 2), row.heading, GOLD, _font(14))
            y += LINE
        x = left
        for pile in row.piles:
            if pile.caption:
                pen.text((x, y + CARD_HEIGHT + 3), pile.caption, CHALK, _font(13))
            for i, card in enumerate(pile.cards):
                sprite = _card(card, bool(pile.picked >> i & 1))
                image.paste(sprite, (x, y), sprite)
                x += CARD_WIDTH - 12 if scene.captions else step
            x += 20 * bool(pile.cards)
        y += row_height
    return np.array(image)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def _card(card: int, picked: bool) -> Image.Image:
    width, height = CARD_WIDTH * ZOOM, CARD_HEIGHT * ZOOM
    image = Image.new("RGBA", (width, height), FELT + "00")
    pen, edge = ImageDraw.Draw(image), (0, 0, width - 1, height - 1)
    if card == GAP:
        pen.rounded_rectangle(edge, 6 * ZOOM, outline="#3d7a60", width=ZOOM)
    else:
        paper, rim = ("#fff1c2", GOLD) if picked else ("#fffefa", "#8b948e")
        pen.rounded_rectangle(edge, 6 * ZOOM, paper, rim, ZOOM * (4 if picked else 1))
    if card == BACK:
        pen.rounded_rectangle((16, 16, width - 17, height - 17), 3 * ZOOM, "#2b4c8c")
        _suit(pen, 1, width / 2, height / 2, 14 * ZOOM, "#8fa9dc")
    elif card >= 0:
        ink = "#c5221f" if card // 13 in (1, 2) else "#1b1f23"
        pen.text((6 * ZOOM, 3 * ZOOM), RANK_NAMES[card % 13], ink, _font(21 * ZOOM), stroke_width=2)
        _suit(pen, card // 13, width * 0.52, height * 0.66, 15 * ZOOM, ink)
    return image.resize((CARD_WIDTH, CARD_HEIGHT), Image.Resampling.LANCZOS)


def _suit(pen: ImageDraw.ImageDraw, suit: int, x: float, y: float, size: float, ink: str) -> None:
    """A suit's sign, built from discs and polygons because Pillow's own font has none."""
    discs, shape = SIGNS[suit]
    stem = [[(0, 0.1), (0.3, 1), (-0.3, 1)]] if suit in (0, 3) else []
    radius = 0.48 * size
    for dx, dy in discs:
        cx, cy = x + dx * size, y + dy * size
        pen.ellipse((cx - radius, cy - radius, cx + radius, cy + radius), ink)
    for corners in (shape, *stem):
        pen.polygon([(x + dx * size, y + dy * size) for dx, dy in corners], ink)
