"""Spread a study's replicates over workers, and keep them in its checkpoint."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, nullcontext
from itertools import islice

import numpy as np

from randset._checks import as_integer
from randset._typing import Seed
from randset.studies.checkpoint import Checkpoint
from randset.studies.replicate import Outcome, Study

#: Over all cells of one study. Each is kept in memory, at about a kilobyte.
MAX_REPLICATES = 10_000_000
#: Replicates for each worker between two checkpoints, where results come in rounds.
_ROUND = 32


def seed_of(rng: Seed, store: Checkpoint | None) -> int:
    """Without ``rng`` a study resumes with its checkpoint's seed."""
    seed = store.seed if store and rng is None else None
    return int(np.random.default_rng(rng).integers(2**63)) if seed is None else seed


def _default_jobs() -> int:
    """All cores, unless `joblib.parallel_config` gives a number, which -1 would override."""
    from joblib.parallel import get_active_backend

    return get_active_backend()[1] or -1


def complete(
    study: Study,
    replicates: int,
    workers: int | None,
    store: Checkpoint | None,
    progress: bool | None,
) -> list[list[Outcome]]:
    """Every outcome, by cell and replicate, from the checkpoint or from the workers."""
    from tqdm import tqdm

    replicates = as_integer(replicates, "replicates", most=MAX_REPLICATES // len(study.cells))
    jobs = _default_jobs() if workers is None else as_integer(workers, "workers")
    stored = store.finished(study, lambda tasks: _run(study, tasks, jobs)) if store else []
    done = {outcome[:2]: outcome for outcome in stored}
    cells = range(len(study.cells))

    def pending() -> Iterator[tuple[int, int]]:
        # Cells take turns, so that batches cost alike and the time left is estimated well.
        return ((c, r) for r in range(replicates) for c in cells if (c, r) not in done)

    if progress is None and "ipykernel" in sys.modules:
        progress = True
    total = replicates * len(cells)
    with (
        store.appending(study) if store else nullcontext(lambda outcome: None) as keep,
        tqdm(
            total=total,
            initial=total - sum(1 for _ in pending()),
            unit="replicate",
            disable=None if progress is None else not progress,
        ) as bar,
        closing(_run(study, pending(), jobs)) as fresh,
    ):
        for outcome in fresh:
            keep(outcome)
            done[outcome[:2]] = outcome
            bar.update()
    return [[done[cell, replicate] for replicate in range(replicates)] for cell in cells]


def _run(study: Study, tasks: Iterator[tuple[int, int]], jobs: int) -> Generator[Outcome]:
    """Outcomes as they come, or in rounds from a back end that can only return lists."""
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    calls = (delayed(study.run)(*task) for task in tasks)
    if get_active_backend()[0].supports_return_generator:
        try:
            yield from Parallel(jobs, return_as="generator_unordered")(calls)
        except BrokenProcessPool as error:
            if "un-serialize" not in str(error):
                raise
            cause = str(error.__cause__).strip('"\n ').splitlines()[-1]
            raise ValueError(
                f"the workers cannot load the model, a rule or a competitor ({cause}). Put such "
                "a function, as one under functools.cache, in a module, or pass workers=1"
            ) from error
        return
    with Parallel(jobs) as pool:
        while some := list(islice(calls, _ROUND * effective_n_jobs(jobs))):
            yield from pool(some)
