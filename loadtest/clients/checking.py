"""What the checks share: assertions, and the cluster's own account of what happened."""

import subprocess
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).parent
NODES = ["localhost", "second"]
PATIENCE_SECONDS = 90


def announce(name: str, *packages: str) -> None:
    """Print the line that run.sh reports: the client, and the packages whose versions matter beside it."""
    beside = "".join(f", {package} {version(package)}" for package in packages)
    print(f"{name} {version(name)}{beside}", flush=True)


def expect(what: str, got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"{what}: got {got!r}, want {want!r}")


def expect_in(what: str, text: str, part: str) -> None:
    if part not in text:
        raise AssertionError(f"{what} lacks {part!r}:\n{text}")


def eventually(what: str, read: Callable[[], object], want: object) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (got := read()) != want and time.monotonic() < deadline:
        time.sleep(0.2)
    expect(what, got, want)


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def sacct(fields: str, *options: str) -> list[str]:
    """Return a line for each job, with the fields joined by bars."""
    return run("sacct", "--allocations", "--noheader", "--parsable2", f"--format={fields}", *options).splitlines()


def states(*options: str) -> list[str]:
    """Return each job's state, without who cancelled it."""
    return [state.split()[0] for state in sacct("State", *options)]
