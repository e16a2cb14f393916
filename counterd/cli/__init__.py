"""One file a command; the only place that wires the parts together."""

import os

# Read when numpy loads. A note's matrices are too small to share out, and waking a thread pool costs more than they do.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
