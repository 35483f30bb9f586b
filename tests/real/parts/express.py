"""An Express app that tells how it routed and parsed each request (express.ts)."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.process import Process, free_port
from rig.web import fetch


@contextmanager
def running_express(root: Path) -> Iterator[str]:
    """Gives the app's URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with Process(["node", Path(__file__).with_suffix(".ts"), str(port)], root / "express.log") as process:
        process.wait_until(lambda: fetch(url).status == 200)
        yield url
