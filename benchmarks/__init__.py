"""The full-size runs behind the figures in docs/. Run each as `python -m benchmarks.NAME`."""

from counterd.cli.output import configure_logging

configure_logging(50)
