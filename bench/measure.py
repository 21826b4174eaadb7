"""Timing receivers, and the disk under them."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from load import Load, files_under
from receivers import Receiver

MIB = 1024 * 1024


@dataclass(frozen=True)
class Result:
    rate: float  # lines a second, from the first sent to the last stored
    offered_rate: float  # lines a second, as the sender managed
    cpu_us: float  # for each line stored
    output_size: float
    peak_memory: int
    dropped: int


def combine(results: Sequence[Result]) -> Result:
    """Medians of the speeds, and the worst of the rest."""
    return Result(
        rate=statistics.median(each.rate for each in results),
        offered_rate=statistics.median(each.offered_rate for each in results),
        cpu_us=statistics.median(each.cpu_us for each in results),
        output_size=statistics.median(each.output_size for each in results),
        peak_memory=max(each.peak_memory for each in results),
        dropped=max(each.dropped for each in results),
    )


@dataclass(frozen=True)
class Bench:
    folder: Path
    rounds: int
    scale: float

    def scaled(self, lines: int) -> int:
        return max(1, round(lines * self.scale))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder, on a disk that has finished with the run before."""
        os.sync()
        with tempfile.TemporaryDirectory(prefix="run-", dir=self.folder) as folder:
            yield Path(folder)

    def run(self, kind: type[Receiver], load: Load) -> Result:
        with self.scratch() as folder, kind(load, folder) as receiver:
            sent = load.send(receiver.port)
            done = receiver.finish()
            dropped = load.check(receiver.output, receiver.kept_part)
            stored = max(1, load.lines - dropped)
            result = Result(
                rate=stored / (done - sent.start),
                offered_rate=load.lines / (sent.end - sent.start),
                cpu_us=receiver.cpu_s / stored * 1e6,
                output_size=sum(path.stat().st_size for path in files_under(receiver.output)),
                peak_memory=receiver.peak_memory,
                dropped=dropped,
            )
        print(f"  {kind.name}: {result.rate:,.0f}/s, {result.cpu_us:.2f} µs", file=sys.stderr)
        return result

    def compare(self, kinds: Sequence[type[Receiver]], load: Load) -> dict[str, Result]:
        """Takes the receivers in turn in each round, so that a slow spell falls on all alike."""
        rounds = [{kind: self.run(kind, load) for kind in kinds} for _ in range(self.rounds)]
        return {kind.name: combine([each[kind] for each in rounds]) for kind in kinds}

    def synced_bandwidth(self, size: float) -> float:
        """Bytes a second, writing about `size` of them to one file with a sync every 64 MiB."""
        block = os.urandom(MIB)
        blocks = max(1, round(size / MIB))

        def once() -> float:
            with self.scratch() as folder, (folder / "probe").open("wb", buffering=0) as file:
                started = time.monotonic()
                for written in range(1, blocks + 1):
                    file.write(block)
                    if written % 64 == 0 or written == blocks:
                        os.fdatasync(file.fileno())
                return blocks * MIB / (time.monotonic() - started)

        return statistics.median(once() for _ in range(self.rounds))
