"""PyTorch: four ranks on two nodes train one model over gloo, started by srun and by torchrun."""

from pathlib import Path

from checking import HERE, NODES, announce, expect, run, sacct


def train(launcher: str) -> None:
    output = Path(f"{launcher}.out")
    options = ["--parsable", "--wait", f"--output={output}", f"--error={launcher}.err"]
    job = run("sbatch", *options, HERE / "train.sh", launcher, HERE / "train.py").strip()
    nodes = ",".join(sorted(NODES * 2))
    want = [f"rank {rank} of 4 with {nodes}: y = 3.000x + 1.000" for rank in range(4)]
    expect(f"the ranks under {launcher}", sorted(output.read_text().splitlines()), want)
    expect("the job", sacct("NNodes,State", "--jobs", job), ["2|COMPLETED"])


if __name__ == "__main__":
    announce("torch")
    train("srun")
    train("torchrun")
