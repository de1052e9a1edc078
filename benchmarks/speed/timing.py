"""Times a whole process, and follows its memory together with that of its children."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

SAMPLE_SECONDS = 0.025


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    printed: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_bytes / 1e9:.2f} GB"


def time_process(command: Sequence[object]) -> Timing:
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen([str(word) for word in command], stdout=printed, stderr=errors)
        family, samples = [process], 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                if samples % 10 == 0:  # listing children is the costly part
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            samples += 1
            time.sleep(SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        printed.seek(0)
        errors.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"{command} failed:\n{errors.read()}")
        return Timing(seconds, peak, printed.read())
