"""The full-size runs behind the figures in docs/. Run each as `python -m benchmarks.NAME`."""

import counterd.cli  # noqa: F401  (keeps numpy to one thread)
