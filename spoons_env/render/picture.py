"""The table as a picture. Seat 0 is at the bottom, and seats go round clockwise."""

import math
from collections.abc import Sequence

import numpy as np

from spoons_env.game import Table, View
from spoons_env.render.canvas import GOLD, INK, SILVER, WHITE, Canvas
from spoons_env.rules import Phase
from spoons_env.text.names import by_suit, seat_names
from spoons_env.text.position import status_text
from spoons_env.text.table import reached_for, spoons_on_show

WIDTH, HEIGHT = 1024, 768
_ROOM, _RIM, _FELT = (24, 27, 33), (92, 60, 38), (26, 104, 70)
_PLATE, _PALE, _GONE = (36, 42, 52), (178, 204, 190), (52, 128, 94)
_X, _Y = WIDTH / 2, 302
_PLATE_W = 220
_HAND_TOP = 632


def _small_cards(canvas: Canvas, cards: Sequence[str], x: float, y: float) -> None:
    """Draw cards as large as a seat's plate allows. Beyond 40, the rest are only counted."""
    across, width, height = _grid(len(cards))
    shown = cards if len(cards) <= 40 else cards[:38]
    for index, card in enumerate(shown):
        canvas.card(
            card, x + index % across * width, y + index // across * height, width - 1, height - 1
        )
    if len(shown) < len(cards):
        canvas.text(f"+{len(cards) - len(shown)}", x + 184, y + 96, 20, WHITE)


def _grid(count: int) -> tuple[int, float, float]:
    """Return how many cards go in a row, and the width and the height of each."""
    if count <= 14:
        return 7, 29.3, 44
    if count <= 24:
        return 8, 25.6, 36
    return 10, 20.5, 27.5


def _hidden_hand(canvas: Canvas, view: View, seat: int, x: float, y: float) -> None:
    size = view.hand_sizes[seat]
    for index in range(size):
        canvas.card_back(x + index * min(14, 130 / max(size - 1, 1)), y + 4, 34, 48)
    canvas.text(str(size), x + 202, y + 30, 34, GOLD if size <= 2 else WHITE, "midright")
    if shown := by_suit(view.shown[seat])[:5]:
        canvas.text("showed", x, y + 80, 18, _PALE, "midleft")
        _small_cards(canvas, shown, x + 56, y + 58)


def _seat(canvas: Canvas, view: View, table: Table | None, seat: int, name: str) -> None:
    angle = 2 * math.pi * seat / view.rules.num_players
    across, _, row = _grid(view.hand_sizes[seat])
    rows = min(math.ceil(view.hand_sizes[seat] / across), 4)
    height = 32 + row * max(rows, 1) if table else 92 + 44 * bool(view.shown[seat])
    x = _X - 392 * math.sin(angle) - _PLATE_W / 2
    y = _Y + 224 * math.cos(angle) - height / 2
    canvas.box(x, y, _PLATE_W, height, _PLATE, 10)
    if seat == view.player and view.phase != Phase.OVER:
        canvas.box(x - 2, y - 2, _PLATE_W + 4, height + 4, GOLD, 12, line=2.5)
    canvas.oval(x + 16, y + 14, 9, 9, _PALE)
    canvas.text(str(seat), x + 16, y + 15, 19, INK)
    canvas.text(name, x + 29, y + 15, 21, WHITE, "midleft", most=128)
    canvas.text(f"{view.scores[seat]} pts", x + _PLATE_W - 6, y + 15, 20, GOLD, "midright", most=56)
    if seat == view.dealer:
        canvas.oval(x + _PLATE_W - 4, y - 3, 10, 10, WHITE)
        canvas.text("D", x + _PLATE_W - 4, y - 2, 19, INK)
    if table is None:
        _hidden_hand(canvas, view, seat, x + 8, y + 28)
    else:
        _small_cards(canvas, by_suit(table.hands[seat]), x + 8, y + 28)


def _piles(canvas: Canvas, view: View) -> None:
    top = _Y - 116
    if view.stock_size:
        canvas.card_back(_X - 86, top, 64, 90)
    else:
        canvas.box(_X - 86, top, 64, 90, _GONE, 7, line=2)
    canvas.text(f"stock {view.stock_size}", _X - 54, top + 102, 19, _PALE)
    recent = view.discard[-2:]
    for index, card in enumerate(recent):
        canvas.card(card, _X + 16 - 26 * (len(recent) - 1 - index), top, 64, 90)
    canvas.text(f"pile {len(view.discard)}", _X + 40, top + 102, 19, _PALE)
    canvas.oval(_X + 122, top + 48, 24, 24, WHITE)
    canvas.suit(view.suit, _X + 122, top + 48, 15)
    canvas.text("in force", _X + 122, top + 102, 19, _PALE)
    canvas.turning_arrow(_X - 128, top + 48, 18, view.direction)


def _spoons(canvas: Canvas, view: View) -> None:
    """Draw each spoon above the seats that reached for it, with its holder in gold."""
    count = view.rules.num_players
    for spoon in range(count - 1):
        x = _X + 44 * (spoon - (count - 2) / 2)
        holders = [s for s in range(count) if spoons_on_show(view) and view.spoon_held[s] == spoon]
        canvas.spoon(x, _Y + 50, 28, _GONE if holders else SILVER)
        canvas.text(str(spoon), x, _Y + 36, 19, WHITE if holders else INK)
        rivals = [s for s in range(count) if reached_for(view, s) == spoon and s not in holders]
        for index, seat in enumerate(seats := holders + rivals):
            across = min(len(seats), 2) if len(seats) <= 4 else 3
            dot_x = x + 18 * (index % across - (across - 1) / 2)
            dot_y = _Y + 90 + 18 * (index // across)
            canvas.oval(dot_x, dot_y, 8.5, 8.5, GOLD if seat in holders else _PLATE)
            canvas.text(str(seat), dot_x, dot_y + 1, 17, INK if seat in holders else WHITE)


def _own_hand(canvas: Canvas, view: View, name: str) -> None:
    cards = by_suit(view.hand)
    canvas.text(f"Hand of {name}", 16, _HAND_TOP - 16, 22, _PALE, "midleft", most=300)
    rows = math.ceil(len(cards) / 35)
    across = math.ceil(len(cards) / max(rows, 1))
    pitch = min(70, (WIDTH - 96) / max(across - 1, 1))
    for index, card in enumerate(cards):
        x = _X - 32 + pitch * (index % across - (across - 1) / 2)
        canvas.card(card, x, _HAND_TOP + (16 if rows == 1 else 40 * (index // across)), 64, 90)


def table_picture(view: View, table: Table | None = None, names: Sequence[str] = ()) -> np.ndarray:
    names = names or seat_names(view.rules.num_players)
    canvas = Canvas(WIDTH, HEIGHT, _ROOM)
    canvas.oval(_X, _Y, 452, 262, _RIM)
    canvas.oval(_X, _Y, 438, 248, _FELT)
    limit = f" of {view.rules.max_rounds}" if view.rules.max_rounds else ""
    canvas.text(f"Round {view.round + 1}{limit}", 16, 20, 26, _PALE, "midleft")
    canvas.text(f"to {view.rules.target_score}", WIDTH - 16, 20, 26, _PALE, "midright")
    _piles(canvas, view)
    _spoons(canvas, view)
    distinct = names if len(set(names)) == len(names) else seat_names(len(names))
    canvas.text(status_text(view, distinct), _X, _Y + 8, 22, WHITE, most=420)
    for seat, name in enumerate(names):
        _seat(canvas, view, table, seat, name)
    _own_hand(canvas, view, names[view.seat])
    return canvas.pixels()
