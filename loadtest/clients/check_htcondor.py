"""HTCondor: the manual's pilot and demand command, against a pool that admits only holders of its token."""

import os
import re
import subprocess
from pathlib import Path

from checking import HERE, eventually, expect, expect_in, run, sacct, states

DOCS = HERE.parents[1] / "docs"
RELEASE = Path(os.environ["HTCONDOR_ROOT"]) / "usr"
WORK = Path.cwd()

# sluiced has CONDOR_CONFIG and PATH too, for the demand command.
CENTRAL_MANAGER = f"""
CONDOR_HOST = localhost
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD
RELEASE_DIR = {RELEASE}
LIBEXEC = $(RELEASE_DIR)/libexec/condor
LOCAL_DIR = {WORK}/pool
SEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/keys
SEC_TOKEN_POOL_SIGNING_KEY_FILE = $(SEC_PASSWORD_DIRECTORY)/POOL
SEC_TOKEN_DIRECTORY = {WORK}/.condor/tokens.d
TRUST_DOMAIN = pool
use SECURITY : recommended_v9_0
SEC_DEFAULT_AUTHENTICATION_METHODS = FS IDTOKENS
ALLOW_ADMINISTRATOR = $(USERNAME)@*
ALLOW_DAEMON = $(ALLOW_DAEMON) pilot@pool
NEGOTIATOR_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 1
SCHEDD_MIN_INTERVAL = 1
"""

# A job notes each of its starts, and ends when it is told to.
JOB = f"""#!/bin/sh
echo $1 >>{WORK}/starts
until [ -e {WORK}/finish.$1 ]; do sleep 0.2; done
echo $(($1 * $1))
"""


def replaced(text: str, old: str, new: str) -> str:
    expect_in("the manual", text, old)
    return text.replace(old, new)


def start_pool() -> subprocess.Popen[bytes]:
    for folder in "pool/log", "pool/spool", "pool/execute", "pool/keys", ".condor/tokens.d":
        Path(folder).mkdir(mode=0o700, parents=True)
    Path(os.environ["CONDOR_CONFIG"]).write_text(CENTRAL_MANAGER)
    master = subprocess.Popen([RELEASE / "sbin/condor_master", "-foreground"])
    eventually("the pool's key", Path("pool/keys/POOL").exists, True)
    run("condor_token_create", "-identity", "pilot@pool", "-token", "pool")
    eventually("the schedd's idle jobs", lambda: ask("condor_status", "-schedd", "-af", "TotalIdleJobs"), ["0"])
    return master


def start_glideins(minimum: int, maximum: int, idle_seconds: int = 600) -> None:
    """Run the manual's command, with the example's settings filled in."""
    pilot = (DOCS / "examples/htcondor-pilot.sh").read_text()
    pilot = replaced(pilot, "=cm.example.org", "=localhost")
    pilot = replaced(pilot, "release=/usr", f"release={RELEASE}")
    pilot = replaced(pilot, "tokens=$HOME", f"tokens={WORK}")
    pilot = replaced(pilot, "idle_seconds=600", f"idle_seconds={idle_seconds}")
    # The startd looks at how long it has been idle with each update, by default every five minutes.
    pilot = replaced(pilot, "\nEND\n", f"\nUPDATE_INTERVAL = {min(idle_seconds, 300)}\nEND\n")
    Path("pilot.sh").write_text(replaced(pilot, "--output=/dev/null", f"--output={WORK}/pilot-%j.out"))
    command = re.findall(r"^sluice glidein start .*?[^\\]$", (DOCS / "glideins.md").read_text(), re.M | re.S)[0]
    command = replaced(command, "docs/examples/htcondor-pilot.sh", "pilot.sh")
    command = replaced(command, "cm.example.org", "localhost")
    run("sh", "-c", replaced(command, "--min 0 --max 50", f"--min {minimum} --max {maximum} --interval 1"))


def ask(*command: str) -> list[str]:
    return sorted(subprocess.run(command, check=False, capture_output=True, text=True).stdout.split())


def glideins() -> list[str]:
    """Return how many pilots are wanted, run and wait, and the trouble."""
    return run("sluice", "glidein", "list", "osg").splitlines()[1].split(maxsplit=7)[4:]


def pilots() -> list[str]:
    return ask("squeue", "--noheader", "--name=glidein-osg", "--states=RUNNING", "--format=%i")


def members() -> list[str]:
    """Return the job id of each pilot that is in the pool."""
    names = ask("condor_status", "-constraint", "PartitionableSlot", "-af", "Name")
    return sorted(re.findall(r"glidein-(\d+)", " ".join(names)))


def queue() -> tuple[int, int]:
    """Return how many HTCondor jobs run, and how many wait."""
    statuses = ask("condor_q", "-af", "JobStatus")
    return statuses.count("2"), statuses.count("1")


def starts() -> int:
    return len(Path("starts").read_text().split())


def submit(numbers: range) -> None:
    listed = " ".join(map(str, numbers))
    Path("jobs.sub").write_text(
        "executable = job.sh\narguments = $(n)\noutput = square.$(n)\nshould_transfer_files = YES\n"
        f"request_memory = 100\nrequest_disk = 1M\nqueue n in {listed}\n"
    )
    run("condor_submit", "jobs.sub")


def finish(numbers: range) -> None:
    for n in numbers:
        Path(f"finish.{n}").touch()
    eventually("the jobs that are left", lambda: ask("condor_q", "-af", "ProcId"), [])
    expect("the results", [int(Path(f"square.{n}").read_text()) for n in numbers], [n * n for n in numbers])


def follows_demand() -> None:
    start_glideins(0, 2)
    eventually("the pool with no demand", glideins, ["0", "0", "0", "-"])
    submit(range(3))
    eventually("three jobs", queue, (3, 0))
    eventually("the pool for three jobs", glideins, ["1", "1", "0", "-"])
    sizes = ask("condor_status", "-constraint", "PartitionableSlot", "-af", "TotalSlotCpus", "TotalSlotMemory")
    expect("the pilot's CPUs and memory", sizes, ["4", "8192"])
    submit(range(3, 10))
    eventually("ten jobs", queue, (8, 2))
    eventually("the pool at its maximum", glideins, ["2", "2", "0", "-"])
    eventually("the pool's members", members, pilots())
    eventually("the jobs' starts", starts, 8)
    expect("the pilots so far", states(), ["RUNNING"] * 2)


def makes_way() -> None:
    real = run("sbatch", "--parsable", "--cpus-per-task=4", "--wrap=until [ -e done ]; do sleep 0.2; done").strip()
    eventually("the real job", lambda: states("--jobs", real), ["RUNNING"])
    eventually("the pilots", lambda: sorted(states("--name=glidein-osg")), ["PENDING", "PREEMPTED", "RUNNING"])
    eventually("the jobs that were handed back", queue, (4, 6))
    eventually("the members that are left", members, pilots())
    Path("done").touch()
    eventually("the jobs in the next pilot", queue, (8, 2))


def shrinks() -> None:
    start_glideins(1, 2)
    finish(range(10))
    eventually("the pool at its minimum", glideins, ["1", "1", "0", "-"])
    eventually("the member that is left", members, pilots())


def outlasts_the_collector() -> None:
    start_glideins(0, 2)
    submit(range(10, 11))
    eventually("one job", queue, (1, 0))
    before = pilots()
    run("condor_off", "-fast", "-daemon", "collector")
    eventually("the trouble", lambda: glideins()[3].startswith("the demand command failed"), True)
    expect("the pilots without a collector", (glideins()[0], pilots()), ("1", before))
    finish(range(10, 11))


def leaves_when_idle() -> None:
    run("sluice", "glidein", "stop", "osg")
    eventually("the queue", lambda: ask("squeue", "--noheader"), [])
    start_glideins(1, 1, idle_seconds=1)
    eventually("an idle pilot", lambda: "COMPLETED" in states("--name=glidein-osg"), True)
    run("sluice", "glidein", "stop", "osg")
    eventually("the queue", lambda: ask("squeue", "--noheader"), [])
    expect("the pilots that failed", sacct("JobID", "--state=FAILED", "--starttime=now-1hour"), [])


if __name__ == "__main__":
    print("HTCondor", run("condor_version").split()[1], flush=True)
    Path("job.sh").write_text(JOB)
    Path("job.sh").chmod(0o755)
    pool = start_pool()
    try:
        follows_demand()
        makes_way()
        shrinks()
        leaves_when_idle()
        outlasts_the_collector()
    finally:
        ask("sluice", "glidein", "stop", "osg")
        pool.terminate()
        pool.wait()
