import threading

from notestore.store import Store


def deliver(store: Store, stop: threading.Event) -> None:
    stop.wait()
