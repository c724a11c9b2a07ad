"""Which notebook starts next, and how long the rest will take."""

import time
from collections.abc import Collection, Sequence

from hatelib.execute.plan import Job

_CPU_RATE, _GPU_RATE = 12, 500  # Texts a second in full fine-tuning.
_MINUTES_WITHOUT_TRAINING = 0.7


def _waits_for(job: Job, other: Job) -> bool:
    mine, theirs = job.notebook, other.notebook
    reports_on = mine.last and not theirs.last and mine.number not in other.upstream
    return reports_on or theirs.number in (*mine.needs, *mine.after)


def _chain(job: Job, waiting: Sequence[Job]) -> float:
    """The minutes from a job's start to the end of all that must follow it."""
    later = [each for each in waiting if _waits_for(each, job)]
    return job.notebook.minutes + max((_chain(each, waiting) for each in later), default=0)


def ready(waiting: Sequence[Job], running: Sequence[Job]) -> list[Job]:
    """The waiting jobs that wait for no other. Long chains go first, so that none ends alone."""
    unfinished = (*waiting, *running)
    free = [job for job in waiting if not any(_waits_for(job, each) for each in unfinished)]
    return sorted(free, key=lambda job: -_chain(job, waiting))


def next_to_start(waiting: Sequence[Job], running: Sequence[Job], gigabytes: float) -> Job | None:
    """The first job that is `ready` and fits in memory beside the running ones. Any fits alone."""
    room = gigabytes - sum(job.notebook.gigabytes for job in running)
    fitting = (
        job for job in ready(waiting, running) if job.notebook.gigabytes <= room or not running
    )
    return next(fitting, None)


class Forecast:
    """The time left: each notebook's usual minutes, scaled by how those so far have gone.

    The usual minutes are mostly training, so they count only for the notebooks whose numbers are
    in `training`.
    """

    def __init__(self, jobs: Sequence[Job], workers: int, training: Collection[str]) -> None:
        self._total, self._workers, self._training = len(jobs), workers, training
        self._began: dict[str, float] = {}
        self._usual = self._taken = 1.0

    def _expected(self, job: Job) -> float:
        trains = job.notebook.number in self._training
        return job.notebook.minutes if trains else _MINUTES_WITHOUT_TRAINING

    def _minutes(self, job: Job) -> float:
        return (time.monotonic() - self._began[job.notebook.number]) / 60

    def start(self, job: Job) -> None:
        """Note that a job has begun."""
        self._began[job.notebook.number] = time.monotonic()

    def finish(self, job: Job) -> None:
        """Note that a job, which was not up to date, has ended."""
        self._usual += self._expected(job)
        self._taken += self._minutes(job)

    def report(self, waiting: Sequence[Job], running: Sequence[Job]) -> str:
        """A line on the whole run."""
        pace = self._taken / self._usual
        left = sum(pace * self._expected(job) for job in waiting) + sum(
            max(pace * self._expected(job) - self._minutes(job), self._minutes(job) / 10)
            for job in running
        )
        done = self._total - len(waiting) - len(running)
        minutes = max(1, round(left / min(self._workers, len(waiting) + len(running))))
        return f"Progress: {done} of {self._total} notebooks done, about {minutes} min left."


def paper_estimate(jobs: Sequence[Job], device: str) -> str:
    """A rough time for some jobs under the paper profile, with nothing cached."""
    texts = sum(job.notebook.paper_texts for job in jobs)
    rate = _CPU_RATE if device == "CPU" else _GPU_RATE
    message = (
        f"The paper profile fine-tunes on about {texts / 1e6:.1f} million texts in all, with the "
        f"default data and settings. At an assumed {rate} a second on this {device}, that is "
        f"about {texts / rate / 3600:,.0f} hours. It resumes if it is interrupted."
    )
    if device == "CPU":
        message += " No GPU was found: for a CPU, press Ctrl-C and use the standard profile."
    return message
