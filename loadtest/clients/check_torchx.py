"""TorchX: dist.ddp as a heterogeneous job, with its status and logs; a retry; and a cancellation."""

from pathlib import Path

from checking import HERE, NODES, announce, eventually, expect, expect_in, run, states


def submit(*component: str | Path) -> tuple[str, str]:
    """Return TorchX's handle and the job's id."""
    handle = run("torchx", "run", "--scheduler=slurm", "--scheduler_args=partition=batch,time=5", *component).strip()
    return handle, handle.rpartition("/")[2]


def training() -> None:
    # Three CPUs of a node's four put the replicas on different nodes.
    size = ["-j", "2x1", "--cpu", "3", "--memMB", "2000"]
    handle, job = submit("dist.ddp", *size, "--env", "PET_LOCAL_ADDR=127.0.0.1", "--script", HERE / "train.py")
    eventually("both components", lambda: states("--jobs", job), ["COMPLETED"] * 2)
    status = run("torchx", "status", handle)
    for part in ("State: SUCCEEDED", "train[0]:SUCCEEDED", "train[1]:SUCCEEDED"):
        expect_in("the status", status, part)
    logs = run("torchx", "log", "--streams=stdout", handle)
    for rank in range(2):
        expect_in("the logs", logs, f"rank {rank} of 2 with {','.join(NODES)}: y = 3.000x + 1.000")


def retry() -> None:
    Path("flaky.sh").write_text('echo "${SLURM_RESTART_COUNT:-0}" >>runs; test -n "$SLURM_RESTART_COUNT"\n')
    handle, job = submit("utils.sh", "--num_replicas", "2", "--max_retries", "1", "sh", "flaky.sh")
    eventually("both components", lambda: states("--jobs", job), ["COMPLETED"] * 2)
    # The first replica to fail may end the other before it writes.
    expect("replicas in the second run", Path("runs").read_text().split().count("1"), 2)
    expect_in("the status", run("torchx", "status", handle), "State: SUCCEEDED")


def failure() -> None:
    handle, job = submit("utils.sh", "false")
    eventually("the job", lambda: states("--jobs", job), ["FAILED"])
    expect_in("the status", run("torchx", "status", handle), "State: FAILED")


def cancellation() -> None:
    handle, job = submit("utils.sh", "--num_replicas", "2", "sleep", "300")
    eventually("both components", lambda: states("--jobs", job), ["RUNNING"] * 2)
    expect_in("the status", run("torchx", "status", handle), "State: RUNNING")
    run("torchx", "cancel", handle)
    eventually("both components", lambda: states("--jobs", job), ["CANCELLED"] * 2)


if __name__ == "__main__":
    announce("torchx")
    training()
    retry()
    failure()
    cancellation()
