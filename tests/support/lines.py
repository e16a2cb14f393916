"""Raw lines of the usual sensor, for tests that hand them over themselves."""

import numpy as np

from counterd_drivers.simulator.optics import line_ticks


def lines_of(optics, papers, stretch=1, bare_rows=24):
    (bank,) = optics.banks(optics.stream())
    (seen,) = optics.scan(optics.stream(), papers, stretch, np.random.default_rng(0))
    lines = np.concatenate([seen, bank.bare_lines(bare_rows)])
    return lines, line_ticks(0, len(lines), 3, bank.bank.line_mm * stretch)


def as_file(sheet, *channels, **changes):
    """As if it had been saved, with these channels alone."""
    planes = {name: sheet.planes[name] for name in channels or sheet.planes}
    return type(sheet)(**vars(sheet) | {"planes": planes, "from_file": True} | changes)
