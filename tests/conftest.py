"""Every run builds into a cache of its own, so no test sees the user's or another run's builds."""

import os
import shutil
import tempfile


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers inherit the folder, and share it
        folder = os.environ["SCHEDC_CACHE_DIR"] = tempfile.mkdtemp(prefix="schedc-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
