"""Work that a page starts but does not wait for. The page shows the last result meanwhile."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

import streamlit as st

T = TypeVar("T")


class Latest(Generic[T]):
    """One result, computed again whenever its inputs' `state` changes. Tabs share it."""

    def __init__(self) -> None:
        self._pool, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._state: Hashable = None
        self._future: Future[T] | None = None
        self.result: T | None = None

    @property
    def busy(self) -> bool:
        return self._future is not None and not self._future.done()

    def refresh(self, state: Hashable, compute: Callable[[], T], patience: float) -> T | None:
        """The newest result that is ready within `patience` seconds. Errors are raised here."""

        def work() -> T:
            self.result = compute()
            return self.result

        with self._lock:
            if self._future is None or state != self._state:
                if self._future:
                    self._future.cancel()
                self._state, self._future = state, self._pool.submit(work)
            future = self._future
        if wait([future], patience).done and not future.cancelled() and future.exception():
            self._future = None  # The next visit tries again.
            future.result()
        return self.result


@st.cache_resource(max_entries=4, show_spinner=False)
def latest(key: Hashable) -> Latest:
    return Latest()
