"""What the commands that serve a page share."""

import contextlib
import signal
import threading
import webbrowser
from collections.abc import Iterator

from polypmeter.cli.common import say


def show(link: str, browser: bool) -> None:
    say(f"Open {link} and press Ctrl-C here when you are done.")
    if browser:  # Opening may wait for as long as the browser runs.
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


@contextlib.contextmanager
def until_interrupted() -> Iterator[threading.Event]:
    """Ctrl-C, a closed terminal or a request to end sets the event, and breaks off nothing."""
    stop = threading.Event()
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A handler interrupts this thread, which may hold the event's lock just then.
    before = {n: signal.signal(n, lambda *_: threading.Thread(target=stop.set).start()) for n in numbers}
    try:
        yield stop
    finally:
        stop.set()
        for number, handler in before.items():
            signal.signal(number, handler)
