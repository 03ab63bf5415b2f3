"""polypmeter in a process of its own."""

import contextlib
import re
import subprocess
import sys
import time

import httpx


def command(*arguments):
    return [sys.executable, "-m", "polypmeter", *map(str, arguments)]


def run(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300, **options)


@contextlib.contextmanager
def started(*arguments, **options):
    with subprocess.Popen(command(*arguments), stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def served(*arguments):
    """Yields the process and a client for the page that it serves."""
    with started(*arguments, "--no-browser") as process:
        link = re.search(r"http://\S+", process.stdout.readline())[0]
        with httpx.Client(base_url=link, trust_env=False, timeout=60) as client:
            yield process, client


def wait_for(condition, limit_s=120):
    deadline = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found
