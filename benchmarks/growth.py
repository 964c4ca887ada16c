"""Plots time and peak memory against n, beside the peers."""

from pathlib import Path

import harness
import peers
from matplotlib.figure import Figure

SIZES = (300, 1000, 3000, 10_000, 30_000, 100_000)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--output", type=Path, default=Path("growth.png"))
    parser.add_argument("--peer-limit", type=int, default=3000, help="the peers' largest n")
    arguments = parser.parse_args()
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    time, memory = figure.subplots(1, 2)
    peer_sizes = [n for n in SIZES if n <= arguments.peer_limit]
    curves = {
        "affinityprop, planar": (SIZES, peers.ours, "planar", ({},)),
        "affinityprop, 384 dimensions": (SIZES[:-1], peers.ours, "embeddings", ({},)),
        **{f"{p}, planar": (peer_sizes, peers.theirs, "planar", (p, {})) for p in peers.PEERS},
    }
    for label, (sizes, prepare, kind, more) in curves.items():
        runs = [harness.measured(prepare, f"{kind}:{n}", None, *more) for n in sizes]
        time.loglog(sizes, [run[0] for run in runs], "o-", label=label)
        memory.loglog(sizes, [run[1] / 1e6 for run in runs], "o-")
    time.set(xlabel="points", ylabel="seconds, whole call")
    memory.set(xlabel="points", ylabel="peak MB beyond the input")
    time.legend(fontsize="small")
    for axes in (time, memory):
        axes.grid(alpha=0.3)
    figure.savefig(arguments.output, dpi=100)


if __name__ == "__main__":
    main()
