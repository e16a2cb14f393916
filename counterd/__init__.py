"""An open controller daemon for banknote-counting machines."""

import os

# ONNX Runtime otherwise keeps a device identifier and reports to its maker. It reads this once, as it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
