"""Run the schedule fuzzer for long, and print how often each operation was tried and accepted.

    python tools/fuzz.py --rewrites 50000 --jobs 2

Each finding is shrunk, and printed with a script that repeats it.
"""

import argparse
import gc
import os
import sys
import tempfile
from collections import Counter
from functools import partial
from multiprocessing import Pool
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from schedc import platforms  # noqa: E402
from tests.fuzzing import batches  # noqa: E402
from tests.fuzzing.campaign import Campaign  # noqa: E402
from tests.fuzzing.library_moves import OPERATIONS  # noqa: E402
from tests.fuzzing.shrinking import shrunk  # noqa: E402
from tests.fuzzing.writing.programs import FEATURES  # noqa: E402

BATCH = 40
"""Seeds to a C build. Batches take turns through the platforms, and their compilers."""


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--rewrites", type=int, default=50_000, help="accepted rewrites that can be run, to reach")
    add("--start", type=int, default=0, help="the first seed")
    add("--platforms", nargs="+", default=["avx2", *platforms.names(), "avx2", "c"])
    add("--without", nargs="+", default=(), choices=FEATURES, help="features that no program has")
    add(
        "--only",
        choices=OPERATIONS,
        metavar="OPERATION",
        help="take each program through just this",
    )
    add("--shrink", type=float, default=60, help="seconds for shrinking each finding")
    add("--jobs", type=int, default=1, help="processes to run at once")
    return parser.parse_args()


def run_batch(options, first):
    """The batch's counts, to be added to those so far, and its findings."""
    gc.set_threshold(100_000)  # the default spends a fifth of the time collecting
    lap, turn = divmod(first // BATCH, len(options.platforms))
    campaign = Campaign(options.platforms[turn], without=options.without, only=options.only)
    start = os.times()
    for seed in range(first, first + BATCH):
        campaign.run(seed)
    builds = batches.builds(campaign.platform)
    builds = builds and [builds[(lap + turn) % len(builds)]]
    if batches.runs_on_host(campaign.platform) and lap // 2 % 2:
        builds.append(builds[0]._replace(is_sanitized=True))
    campaign.check_c(builds)
    user, system, child_user, child_system, _ = (b - a for a, b in zip(start, os.times()))
    counts = Counter(
        {f"tried {name}": count for name, count in campaign.tried.items()}
        | {f"accepted {name}": count for name, count in campaign.accepted.items()}
        | campaign.counts,
        tried=campaign.tried.total(),
        accepted=campaign.accepted.total(),
        findings=len(campaign.findings),
        python=user + system,
        c=child_user + child_system,
    )
    return counts, [shrunk(finding, options.shrink) for finding in campaign.findings]


def report(counts):
    print(f"{'operation':28}{'tried':>9}{'accepted':>10}")
    for name in OPERATIONS:
        print(f"{name:28}{counts[f'tried {name}']:9,}{counts[f'accepted {name}']:10,}")
    print(
        "{programs:,} programs ({drafts refused:,} more drafts were refused), "
        "{tried:,} rewrites tried, {findings} findings\n"
        "{accepted:,} accepted, of which {library:,} are library functions, "
        "and {not run:,} could not be run\n"
        "{compiled:,} versions run as C at -O3, and {sanitized:,} under sanitizers\n"
        "CPU time: {python:.0f} s in Python, {c:.0f} s building and running C".format_map(counts)
    )


def main():
    options, counts = parse_options(), Counter()
    firsts = range(options.start, options.start + BATCH * options.rewrites, BATCH)
    os.environ |= {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SCHEDC_CACHE_DIR"] = folder  # no batch is ever built twice
        # Batches come back in order, so the counts do not depend on the number of jobs.
        with Pool(options.jobs) as pool:
            for more, findings in pool.imap(partial(run_batch, options), firsts):
                for finding in findings:
                    print(f"{'=' * 20} after {counts['accepted'] + finding.rewrites:,} rewrites")
                    print(finding, flush=True)
                counts.update(more)
                if counts["accepted"] - counts["not run"] >= options.rewrites:
                    break
    report(counts)
    return bool(counts["findings"])


if __name__ == "__main__":
    sys.exit(main())
