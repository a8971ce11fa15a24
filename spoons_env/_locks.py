"""Compiled code trusts its state, so only one thread at a time may use an object that has any."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class Lock:
    """A reentrant lock that can be pickled. A copy of its owner gets a new one."""

    def __init__(self) -> None:
        self.held = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()


def locked(method: Method) -> Method:
    """Make a method hold its object's `_lock` for the whole call."""

    @functools.wraps(method)
    def one_at_a_time(self: Any, *args: Any, **kwargs: Any) -> Any:
        with self._lock.held:
            return method(self, *args, **kwargs)

    return cast(Method, one_at_a_time)
