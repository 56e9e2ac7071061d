"""Parsl: a block of two nodes started by srun, apps that depend on each other, and the provider's view of jobs."""

from functools import partial
from pathlib import Path

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SimpleLauncher, SrunLauncher
from parsl.providers import SlurmProvider

from checking import NODES, announce, eventually, expect, run, sacct, states


def meet(folder: Path) -> str:
    """Return once an app runs on each node. Parsl sends a function without its module's imports."""
    import os
    import time

    node = os.environ["SLURMD_NODENAME"]
    (folder / node).touch()
    while len(list(folder.iterdir())) < 2:
        time.sleep(0.1)
    return node


def add(left: int, right: int) -> int:
    return left + right


def echo(word: int, stdout: str) -> str:
    return f"echo {word} from job $SLURM_JOB_ID"


def workflow() -> None:
    provider = SlurmProvider(
        partition="batch", nodes_per_block=2, mem_per_node=2, walltime="00:05:00", launcher=SrunLauncher()
    )
    executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
    folder = Path("meeting").absolute()
    folder.mkdir()
    with parsl.load(parsl.Config(executors=[executor], usage_tracking=0)):
        meetings = [parsl.python_app(meet)(folder) for _ in NODES]
        expect("nodes", sorted(meeting.result() for meeting in meetings), NODES)

        total = 0
        for number in range(1, 21):
            total = parsl.python_app(add)(total, number)
        parsl.bash_app(echo)(total, stdout="echo.out").result()
        (job,) = provider.resources
        expect("the last app's output", Path("echo.out").read_text(), f"210 from job {job}\n")
        expect("the block", sacct("JobID,NNodes,AllocCPUS,State"), [f"{job}|2|8|RUNNING"])
    eventually("the block after the workflow", states, ["CANCELLED"])


def job_states() -> None:
    """Parsl takes a job that sacct omits for completed, so the first poll comes straight after sbatch."""
    provider = SlurmProvider(scheduler_options="#SBATCH --hold", launcher=SimpleLauncher())
    provider.script_dir = str(Path.cwd())

    def state(job: str) -> object:
        return provider.status([job])[0].state.name

    # One at a time: a poll for one job makes Parsl forget how the earlier ones ended.
    for command, end in (("true", "COMPLETED"), ("exit 3", "FAILED"), ("sleep 300", "CANCELLED")):
        job = provider.submit(command, 1)
        expect("a held job, at once", state(job), "PENDING")
        run("scontrol", "release", job)
        if end == "CANCELLED":
            eventually("a released job", partial(state, job), "RUNNING")
            run("scancel", job)
        eventually(command, partial(state, job), end)


if __name__ == "__main__":
    announce("parsl")
    workflow()
    job_states()
