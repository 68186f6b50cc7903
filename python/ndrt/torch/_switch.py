"""Whether ndrt takes calls. The setting is the process's, since backward passes run on threads of
PyTorch's own."""

from __future__ import annotations

import os
import threading
import weakref

from ndrt.torch._dispatch import Mode, set_mode


class Setting:
    """What `enable` and `disable` return. Leaving it as a context manager takes it back."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        switch.withdraw(self)


class Switch:
    """The latest setting counts. The blocks of different threads may end in any order."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        set_mode(Mode.OFF)
        self._lock = threading.Lock()
        self._settings: list[tuple[weakref.ref[Setting], Mode]] = []

    def set(self, mode: Mode) -> Setting:
        setting = Setting()
        with self._lock:
            set_mode(mode)
            # A setting that nobody holds cannot be taken back, so those before it are history.
            lasting = [i for i, (held, _) in enumerate(self._settings) if held() is None]
            del self._settings[: max(lasting, default=0)]
            self._settings.append((weakref.ref(setting), mode))
        return setting

    def withdraw(self, setting: Setting) -> None:
        with self._lock:
            self._settings = [entry for entry in self._settings if entry[0]() is not setting]
            set_mode(self._settings[-1][1] if self._settings else Mode.OFF)


switch = Switch()

# A forked child, such as a DataLoader's worker, cannot use its parent's runtime.
os.register_at_fork(after_in_child=switch.reset)
