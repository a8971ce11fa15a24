"""Drawing cards, suits and spoons. Suits are shapes, because fonts with their signs are rare."""

import math
import os
from collections.abc import Iterable
from functools import cache

import numpy as np

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

Colour = tuple[int, int, int]
Point = tuple[float, float]

WHITE, INK, RED, GOLD = (250, 248, 242), (28, 30, 36), (200, 36, 44), (246, 200, 84)
SILVER, BLUE, GREY = (214, 220, 228), (44, 74, 140), (150, 156, 164)
_ZOOM = 2  # drawn large and then shrunk, for smooth edges


@cache
def _font(size: int) -> pygame.font.Font:
    return pygame.font.Font(None, size)


def _heart(flip: int) -> list[Point]:
    turns = np.linspace(0, 2 * math.pi, 48)
    rise = 13 * np.cos(turns) - 5 * np.cos(2 * turns) - 2 * np.cos(3 * turns) - np.cos(4 * turns)
    return list(zip(np.sin(turns) ** 3 * 0.95, -flip * (rise + 2.5) / 15.5, strict=True))


_STEM = [(0, 0.1), (0.35, 1), (-0.35, 1)]
_SUIT_SHAPES: dict[str, list[list[Point]]] = {
    "H": [_heart(1)],
    "D": [[(0, -1), (0.78, 0), (0, 1), (-0.78, 0)]],
    "S": [[(x * 0.95, y * 0.85 - 0.2) for x, y in _heart(-1)], _STEM],
    "C": [[(-0.3, 0.2), (0, -0.4), (0.3, 0.2)], _STEM],
}


class Canvas:
    def __init__(self, width: int, height: int, colour: Colour) -> None:
        if not pygame.font.get_init():
            pygame.font.init()
            _font.cache_clear()
        self._size = width, height
        self._surface = pygame.Surface((width * _ZOOM, height * _ZOOM), depth=32)
        self._surface.fill(colour)

    def pixels(self) -> np.ndarray:
        small = pygame.transform.smoothscale(self._surface, self._size)
        return np.ascontiguousarray(pygame.surfarray.array3d(small).swapaxes(0, 1))

    def box(
        self, x: float, y: float, w: float, h: float, fill: Colour, radius: float, line: float = 0
    ) -> None:
        rect = [round(value * _ZOOM) for value in (x, y, w, h)]
        pygame.draw.rect(self._surface, fill, rect, round(line * _ZOOM), round(radius * _ZOOM))

    def oval(self, x: float, y: float, across: float, down: float, fill: Colour) -> None:
        rect = [value * _ZOOM for value in (x - across, y - down, 2 * across, 2 * down)]
        pygame.draw.ellipse(self._surface, fill, rect)

    def shape(self, points: Iterable[Point], fill: Colour) -> None:
        pygame.draw.polygon(self._surface, fill, [(x * _ZOOM, y * _ZOOM) for x, y in points])

    def text(
        self,
        words: str,
        x: float,
        y: float,
        size: float,
        colour: Colour,
        anchor: str = "center",
        most: float = math.inf,
    ) -> None:
        """Words that are wider than `most` are drawn smaller, and then cut short."""
        words = "".join(c if c.isprintable() else "?" for c in words[:200])
        font = _font(round(size * _ZOOM))
        if font.size(words)[0] > most * _ZOOM:
            font = _font(round(0.8 * size * _ZOOM))
        while font.size(words)[0] > most * _ZOOM:
            words = words[:-4] + "..."
        image = font.render(words, True, colour)
        self._surface.blit(image, image.get_rect(**{anchor: (x * _ZOOM, y * _ZOOM)}))

    def suit(self, suit: str, x: float, y: float, size: float) -> None:
        colour = RED if suit in "DH" else INK
        for outline in _SUIT_SHAPES[suit]:
            self.shape(((x + dx * size, y + dy * size) for dx, dy in outline), colour)
        if suit == "C":
            for dx, dy in ((0, -0.55), (-0.52, 0.18), (0.52, 0.18)):
                self.oval(x + dx * size, y + dy * size, 0.44 * size, 0.44 * size, colour)

    def card(self, name: str, x: float, y: float, width: float, height: float) -> None:
        """A narrow card has only its corner, which is also all that shows of an overlapped one."""
        rank, suit = name[:1], name[1:]
        small = width < 30
        self.box(x, y, width, height, WHITE, width / 9)
        self.box(x, y, width, height, GREY, width / 9, line=0.5 if small else 1)
        middle, size = (x + width / 2, height * 0.66) if small else (x + 13, 26)
        colour = RED if suit in "DH" else INK
        self.text(rank.replace("T", "10"), middle, y + size * 0.48, size, colour)
        self.suit(suit, middle, y + size * 1.12, size * 0.27)
        if not small:
            self.suit(suit, x + width * 0.66, y + height * 0.7, width * 0.22)

    def card_back(self, x: float, y: float, width: float, height: float) -> None:
        self.box(x, y, width, height, WHITE, width / 9)
        edge = width / 16
        self.box(x + edge, y + edge, width - 2 * edge, height - 2 * edge, BLUE, width / 12)

    def spoon(self, x: float, y: float, size: float, colour: Colour) -> None:
        self.oval(x, y - size * 0.55, size * 0.3, size * 0.45, colour)
        self.box(x - size * 0.08, y - size * 0.3, size * 0.16, size * 1.3, colour, size * 0.08)

    def turning_arrow(self, x: float, y: float, radius: float, direction: int) -> None:
        def at(angle: float, distance: float) -> Point:
            return x + direction * distance * math.sin(angle), y - distance * math.cos(angle)

        angles = np.linspace(0.9, 5.6, 30)
        band = [at(a, radius + 2) for a in angles] + [at(a, radius - 2) for a in angles[::-1]]
        self.shape(band, WHITE)
        self.shape([at(5.5, radius + 8), at(6.35, radius + 2), at(5.5, radius - 8)], WHITE)
