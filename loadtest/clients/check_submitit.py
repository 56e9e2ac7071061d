"""submitit: an array, a job on two nodes, a failure, a cancellation, and checkpoints at a timeout and a preemption."""

import os
import signal
from functools import partial
from pathlib import Path

import submitit

from checking import NODES, announce, eventually, expect, expect_in, run, states


def executor(**parameters: object) -> submitit.AutoExecutor:
    result = submitit.AutoExecutor(folder="logs")
    expect("the cluster that submitit detects", result.cluster, "slurm")
    result.update_parameters(**{"timeout_min": 5, "mem_gb": 1, **parameters})
    return result


def square(number: int) -> tuple[int, str]:
    print(f"squaring {number}")
    return number * number, submitit.JobEnvironment().job_id


def array() -> None:
    jobs = executor(slurm_array_parallelism=2).map_array(square, range(6))
    first = jobs[0].job_id.partition("_")[0]
    expect("results", [job.result() for job in jobs], [(n * n, f"{first}_{n}") for n in range(6)])
    expect_in("a task's log", jobs[4].stdout(), "squaring 4")
    eventually("states", lambda: [job.get_info(mode="force")["State"] for job in jobs], ["COMPLETED"] * 6)


def place() -> tuple[int, int, str]:
    job = submitit.JobEnvironment()
    return job.global_rank, job.local_rank, job.hostnames[job.node]


def two_nodes() -> None:
    job = executor(nodes=2, tasks_per_node=2).submit(place)
    expect("ranks", job.results(), [(rank, rank % 2, NODES[rank // 2]) for rank in range(4)])


def failure() -> None:
    job = executor().submit(divmod, 1, 0)
    expect_in("the job's exception", str(job.exception()), "ZeroDivisionError")
    eventually("state", lambda: states("--jobs", job.job_id), ["FAILED"])


def wait_for_signals(mark: Path) -> None:
    mark.touch()
    while True:
        signal.pause()


def cancellation() -> None:
    mark = Path("waiting").absolute()
    job = executor().submit(wait_for_signals, mark)
    eventually("the job has begun", mark.exists, True)
    job.cancel()
    eventually("state", lambda: job.get_info(mode="force")["State"].split()[0], "CANCELLED")


class Training:
    """Never ends by itself on its first run, so only a checkpoint and a requeue give a result."""

    def __init__(self) -> None:
        self.restarts_seen: list[str] = []

    def __call__(self) -> list[str]:
        self.restarts_seen.append(os.environ.get("SLURM_RESTART_COUNT", "0"))
        print(f"run {len(self.restarts_seen)}", flush=True)
        while len(self.restarts_seen) == 1:
            signal.pause()
        return self.restarts_seen

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        return submitit.helpers.DelayedSubmission(self)


def requeue_on_timeout() -> None:
    # The warning comes 15 seconds into the minute. submitit names an array's task differently when it requeues it.
    short = executor(timeout_min=1, slurm_signal_delay_s=45)
    for job in [short.submit(Training()), *short.submit_array([Training(), Training()])]:
        expect("what both runs saw", job.result(), ["0", "1"])
        for line in ("run 1", "this job is timed-out", "Exiting gracefully", "run 2"):
            expect_in("the log of both runs", job.stdout() + job.stderr(), line)
        eventually("runs on record", partial(states, "--duplicates", "--jobs", job.job_id), ["REQUEUED", "COMPLETED"])


def requeue_on_preemption(partition: str) -> None:
    job = executor(slurm_partition=partition, timeout_min=30).submit(Training())
    eventually("the job has begun", lambda: "run 1" in (job.stdout() or ""), True)
    run("srun", "--nodes=2", "--exclusive", "true")
    expect("what both runs saw", job.result(), ["0", "1"])
    for line in ("this job is preempted", "Exiting gracefully"):
        expect_in("the log", job.stdout() + job.stderr(), line)


if __name__ == "__main__":
    announce("submitit")
    array()
    two_nodes()
    failure()
    cancellation()
    requeue_on_timeout()
    requeue_on_preemption("spare")
    requeue_on_preemption("sudden")
