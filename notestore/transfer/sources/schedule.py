import threading

from notestore.store import Store


def keep_in_step(store: Store, stop: threading.Event) -> None:
    stop.wait()
