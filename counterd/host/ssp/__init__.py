"""The device side of SSP and eSSP."""
