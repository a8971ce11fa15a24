"""The window of `render_mode="human"`."""

import numpy as np

from spoons_env.render.canvas import pygame

FRAMES_A_SECOND = 2


class Window:
    def __init__(self) -> None:
        self._screen: pygame.Surface | None = None
        self._clock = pygame.time.Clock()
        self._dismissed = False

    def show(self, frame: np.ndarray) -> None:
        if self._dismissed:
            return
        if self._screen is None or not pygame.display.get_init():
            pygame.display.init()
            pygame.display.set_caption("Spoons")
            self._screen = pygame.display.set_mode(frame.shape[1::-1])
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
            return
        pygame.surfarray.blit_array(self._screen, frame.swapaxes(0, 1))
        pygame.display.flip()
        self._clock.tick(FRAMES_A_SECOND)

    def close(self) -> None:
        self._dismissed = True
        pygame.display.quit()
