"""A small DistributedDataParallel training, which prints its last loss and the time of a step.

roceway run mpirun -np 2 -H h1,h2 python3 train.py mpi
export MASTER_ADDR=h1 MASTER_PORT=29500 USE_LIBUV=0
mpirun -np 2 -H h1,h2 -x MASTER_ADDR -x MASTER_PORT -x USE_LIBUV python3 train.py gloo
"""

import argparse
import os
import statistics
import time

import torch
import torch.distributed as dist
from torch import nn

WIDTH = 1024
BATCH = 16
STEPS = 60


def join(backend: str) -> None:
    if backend == "mpi":
        dist.init_process_group("mpi")
    else:
        dist.init_process_group(
            backend,
            rank=int(os.environ["OMPI_COMM_WORLD_RANK"]),
            world_size=int(os.environ["OMPI_COMM_WORLD_SIZE"]),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small network on all ranks.")
    parser.add_argument("backend", choices=["mpi", "gloo"])
    join(parser.parse_args().backend)
    torch.set_num_threads(1)

    torch.manual_seed(0)
    teacher = torch.randn(WIDTH, 1) / WIDTH**0.5
    layers = nn.Sequential(
        nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
    )
    model = nn.parallel.DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    torch.manual_seed(1 + dist.get_rank())  # Each rank has data of its own.
    inputs = torch.randn(BATCH, WIDTH)
    losses, seconds = [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(inputs), inputs @ teacher)
        loss.backward()
        optimizer.step()
        seconds.append(time.perf_counter() - start)
        losses.append(loss.item())

    if dist.get_rank() == 0:
        step = 1e3 * statistics.median(seconds)
        print(f"loss {losses[0]:.6g} to {losses[-1]:.6g}, step {step:.1f} ms")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
