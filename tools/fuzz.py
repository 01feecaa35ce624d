"""Run the schedule fuzzer for long, and print how often each primitive was tried and accepted.

    python tools/fuzz.py --rewrites 100000 --state fuzz.json

Each failure is printed with a script that reproduces it. With `--state`, a run that was stopped
goes on from its last batch of seeds.
"""

import argparse
import gc
import json
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.fuzzing.campaign import Campaign, Shares  # noqa: E402
from tests.fuzzing.moves import PRIMITIVES  # noqa: E402

BATCH = 100
"""Seeds to a C build."""


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rewrites", type=int, default=100_000, help="accepted rewrites to reach")
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--stop", type=int, default=sys.maxsize, help="the seed to stop before")
    parser.add_argument("--hints", type=float, default=1.0, help="share of steps redone with hints")
    parser.add_argument("--printing", type=float, default=1.0, help="share of steps parsed back")
    parser.add_argument("--compile", type=float, default=0.05, help="share of steps run as C")
    parser.add_argument("--state", type=Path, help="a file that keeps the counts between runs")
    return parser.parse_args()


def run_batch(seeds, options):
    """The batch's counts, to be added to those so far."""
    shares = Shares(options.hints, options.printing, options.compile)
    campaign, started = Campaign(shares), time.process_time()
    for seed in seeds:
        campaign.run(seed)
    campaign.check_c()
    for failure in campaign.failures:
        print(f"{'=' * 80}\n{failure}", flush=True)
    return Counter(
        {f"tried {name}": count for name, count in campaign.tried.items()}
        | {f"accepted {name}": count for name, count in campaign.accepted.items()},
        seeds=len(seeds),
        accepted=campaign.accepted.total(),
        hinted=campaign.hinted,
        printed=campaign.printed,
        compiled=campaign.sample.steps,
        failures=len(campaign.failures),
        seconds=time.process_time() - started,
    )


def report(counts):
    print(f"{'primitive':24}{'tried':>9}{'accepted':>10}")
    for name in PRIMITIVES:
        print(f"{name:24}{counts[f'tried {name}']:9,}{counts[f'accepted {name}']:10,}")
    print(
        "{seeds:,} programs, {accepted:,} accepted rewrites ({hinted:,} redone with hints, "
        "{printed:,} parsed back, {compiled:,} run as C), {failures} failures, "
        "{seconds:.0f} s in Python".format_map(counts)
    )


def main():
    options = parse_options()
    gc.set_threshold(100_000)  # the default spends a fifth of the time collecting
    is_resumed = options.state and options.state.exists()
    counts = Counter(json.loads(options.state.read_text()) if is_resumed else {})
    while counts["accepted"] < options.rewrites:
        first = options.start + counts["seeds"]
        if not (seeds := range(first, min(first + BATCH, options.stop))):
            break
        counts.update(run_batch(seeds, options))
        if options.state:
            options.state.write_text(json.dumps(counts))
    report(counts)
    return bool(counts["failures"])


if __name__ == "__main__":
    sys.exit(main())
