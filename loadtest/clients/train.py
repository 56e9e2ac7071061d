"""Fits y = 3x + 1 with DistributedDataParallel on gloo, and prints what this rank ends with.

Each rank has one point, which does not determine a line. Only averaged gradients reach the answer.
"""

import os
import sys

import torch
import torch.distributed as dist


def main() -> None:
    if "RANK" in os.environ:
        dist.init_process_group("gloo")
    else:
        dist.init_process_group(
            "gloo", rank=int(os.environ["SLURM_PROCID"]), world_size=int(os.environ["SLURM_NTASKS"])
        )
    rank, size = dist.get_rank(), dist.get_world_size()

    line = torch.nn.Linear(1, 1)
    model = torch.nn.parallel.DistributedDataParallel(line)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    x = torch.tensor([[2 * rank / (size - 1) - 1]])
    for _ in range(50):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(x), 3 * x + 1).backward()
        optimizer.step()

    nodes = [""] * size
    dist.all_gather_object(nodes, os.environ["SLURMD_NODENAME"])
    fit = f"y = {line.weight.item():.3f}x + {line.bias.item():.3f}"
    # One write, since torchrun's workers share an unbuffered stream.
    sys.stdout.write(f"rank {rank} of {size} with {','.join(sorted(nodes))}: {fit}\n")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
