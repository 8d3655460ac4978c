import threading

from notestore.store import Store


def keep_indexed(store: Store, stop: threading.Event) -> None:
    stop.wait()
