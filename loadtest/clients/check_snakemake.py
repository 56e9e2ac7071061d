"""Debian's Snakemake: a workflow through --slurm and through --cluster, and a rule that fails."""

import os
import subprocess
from pathlib import Path

from checking import HERE, eventually, expect, expect_in, run, sacct, states

# The package is unpacked rather than installed, and runs on Debian's Python.
ROOT = Path(os.environ["SNAKEMAKE_ROOT"])
SNAKEMAKE = ROOT / "usr/bin/snakemake"


def snakemake(folder: str, *options: str) -> subprocess.CompletedProcess[str]:
    Path(folder).mkdir()
    command = [str(SNAKEMAKE), f"--snakefile={HERE / 'Snakefile'}", "--jobs=4", "--scheduler=greedy", *options]
    # Given any higher rate, as by default, --slurm asks about one job in 33 seconds.
    command += ["--max-status-checks-per-second=1", "--default-resources", "mem_mb=500", "runtime=5"]
    return subprocess.run(command, cwd=folder, check=False, stderr=subprocess.PIPE, text=True)


def workflow(folder: str, *options: str) -> None:
    result = snakemake(folder, *options)
    expect_in("the log", result.stderr, "4 of 4 steps (100%) done")
    expect("the exit status", result.returncode, 0)
    expect("the total", Path(folder, "total").read_text(), "29\n")
    jobs = ",".join(path.read_text().split()[1] for path in Path(folder, "square").iterdir())
    fields = "AllocCPUS,ReqMem,Timelimit,State"
    eventually("the squares' jobs", lambda: sacct(fields, "--jobs", jobs), ["2|600M|00:05:00|COMPLETED"] * 3)


def failure() -> None:
    result = snakemake("failure", "broken", "--slurm")
    expect_in("the log", result.stderr, "failed, SLURM status is: 'FAILED'")
    expect("the exit status", result.returncode, 1)
    expect("the last job", states()[-1], "FAILED")


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = str(ROOT / "usr/lib/python3/dist-packages")
    print("snakemake", run(SNAKEMAKE, "--version").strip(), flush=True)
    workflow("native", "--slurm")
    workflow("generic", "--cluster=sbatch --parsable -c {threads} --mem={resources.mem_mb} -t {resources.runtime}")
    failure()
