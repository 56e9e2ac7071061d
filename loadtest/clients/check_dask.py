"""dask-jobqueue: workers as jobs, scaled up and down, and a whole Dask cluster inside one step."""

import os
import sys
from pathlib import Path

from dask_jobqueue.slurm import SLURMCluster, SLURMRunner
from distributed import Client

from checking import PATIENCE_SECONDS, announce, eventually, expect, expect_in, run, sacct, states

LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
SUM_OF_SQUARES = 328350


def sum_of_squares(client: Client) -> object:
    return client.submit(sum, client.map(lambda n: n * n, range(100))).result()


def workers_as_jobs() -> None:
    cluster = SLURMCluster(
        cores=2,
        processes=1,
        memory="1GiB",
        queue="batch",
        walltime="00:05:00",
        log_directory="logs",
        scheduler_options=LOOPBACK,
        worker_extra_args=["--host", "127.0.0.1", "--no-dashboard"],
    )
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=3)
        client.wait_for_workers(3, timeout=PATIENCE_SECONDS)
        expect("the sum", sum_of_squares(client), SUM_OF_SQUARES)
        jobs = sorted(client.run(lambda: os.environ["SLURM_JOB_ID"]).values())
        expect("jobs", sacct("JobID,AllocCPUS,ReqMem,Timelimit"), [f"{job}|2|1G|00:05:00" for job in jobs])
        for job in jobs:
            expect_in("a worker's log", Path(f"logs/dask-worker-{job}.err").read_text(), "Start worker at")

        cluster.scale(jobs=1)
        eventually("running jobs", lambda: states().count("RUNNING"), 1)
        expect("the sum on the last worker", sum_of_squares(client), SUM_OF_SQUARES)
    eventually("the queue", lambda: run("squeue", "--noheader"), "")


def inside_a_step() -> None:
    output = run("srun", "--nodes=2", "--ntasks=4", sys.executable, __file__, "task")
    expect("what the client's task prints", output, f"2 workers: {SUM_OF_SQUARES}\n")


def task() -> None:
    """Become the scheduler, the client or a worker, by rank."""
    runner = SLURMRunner(scheduler_options=dict(LOOPBACK), worker_options=dict(LOOPBACK))
    with runner, Client(runner) as client:
        client.wait_for_workers(runner.n_workers, timeout=PATIENCE_SECONDS)
        print(f"{len(client.nthreads())} workers: {sum_of_squares(client)}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["task"]:
        task()
    else:
        announce("dask-jobqueue", "distributed")
        workers_as_jobs()
        inside_a_step()
