"""Run the schedule fuzzer for long, and print how often each operation was tried and accepted.

    python tools/fuzz.py --rewrites 100000 --jobs 2 --state fuzz.json

Each failure is printed with a script that reproduces it. With `--state`, a run that was stopped
goes on from its last batch of seeds.
"""

import argparse
import gc
import json
import os
import sys
from collections import Counter
from functools import partial
from multiprocessing import Pool
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.fuzzing.campaign import Campaign, Shares  # noqa: E402
from tests.fuzzing.library_moves import OPERATIONS  # noqa: E402
from tests.fuzzing.moves import PRIMITIVES  # noqa: E402
from tests.support.sanitized import COMPILERS  # noqa: E402

BATCH = 100
"""Seeds to a C build."""


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--rewrites", type=int, default=100_000, help="accepted rewrites that can be run, to reach")
    add("--start", type=int, default=0, help="the first seed")
    add("--stop", type=int, default=sys.maxsize, help="the seed to stop before")
    add("--hints", type=float, default=0.2, help="share of steps redone with hints")
    add("--printing", type=float, default=0.5, help="share of steps parsed back")
    add("--compile", type=float, default=1.0, help="share of steps run as C")
    add("--cc", default=COMPILERS[-1], help="gcc or clang, which is quicker if it is there")
    add("--jobs", type=int, default=1, help="processes to run at once")
    add("--state", type=Path, help="a file that keeps the counts between runs")
    return parser.parse_args()


def run_batch(options, first):
    """The batch's counts, to be added to those so far, and its failures."""
    gc.set_threshold(100_000)  # the default spends a fifth of the time collecting
    seeds = range(first, min(first + BATCH, options.stop))
    campaign, start = Campaign(Shares(options.hints, options.printing, options.compile)), os.times()
    for seed in seeds:
        campaign.run(seed)
    campaign.check_c(options.cc)
    user, system, child_user, child_system, _ = (b - a for a, b in zip(start, os.times()))
    counts = Counter(
        {f"tried {name}": count for name, count in campaign.tried.items()}
        | {f"accepted {name}": count for name, count in campaign.accepted.items()},
        seeds=len(seeds),
        tried=campaign.tried.total(),
        accepted=campaign.accepted.total(),
        primitive=sum(campaign.accepted[name] for name in PRIMITIVES),
        unrunnable=campaign.unrunnable,
        hinted=campaign.hinted,
        printed=campaign.printed,
        compiled=campaign.compiled,
        plain=campaign.made_plain,
        failures=len(campaign.failures),
        python=user + system,
        c=child_user + child_system,
    )
    return counts, [*map(str, campaign.failures)]


def report(counts):
    print(f"{'operation':28}{'tried':>9}{'accepted':>10}")
    for name in OPERATIONS:
        print(f"{name:28}{counts[f'tried {name}']:9,}{counts[f'accepted {name}']:10,}")
    print(
        "{seeds:,} programs, {tried:,} rewrites tried, {failures} failures\n"
        "{accepted:,} accepted, of which {primitive:,} are primitives, "
        "and {unrunnable:,} could not be run\n"
        "{compiled:,} run as C ({plain:,} of them made plain first), "
        "{printed:,} parsed back, {hinted:,} redone with hints\n"
        "CPU time: {python:.0f} s in Python, {c:.0f} s building and running C".format_map(counts)
    )


def main():
    options = parse_options()
    is_resumed = options.state and options.state.exists()
    counts = Counter(json.loads(options.state.read_text()) if is_resumed else {})
    firsts = range(options.start + counts["seeds"], options.stop, BATCH)

    def is_done():
        return counts["accepted"] - counts["unrunnable"] >= options.rewrites

    # Batches come back in order, so the counts do not depend on the number of jobs.
    with Pool(options.jobs) as pool:
        batches = pool.imap(partial(run_batch, options), firsts[: options.rewrites])
        while not is_done() and (batch := next(batches, None)):
            counts.update(batch[0])
            for failure in batch[1]:
                print(f"{'=' * 80}\n{failure}", flush=True)
            if options.state:
                options.state.write_text(json.dumps(counts))
    report(counts)
    return bool(counts["failures"])


if __name__ == "__main__":
    sys.exit(main())
