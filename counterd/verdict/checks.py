"""Every check between an observation and a verdict, in order. The first that refuses a note gives the reason."""

from collections.abc import Sequence

from counterd.imaging.channels import PATH_FACES
from counterd.verdict import feed_faults as feed
from counterd.verdict.case import Check
from counterd.verdict.features import FEATURES
from counterd.verdict.fine_print import LEAST_DPI
from counterd.verdict.fine_print_check import FinePrintCheck
from counterd.verdict.manifest import Design
from counterd.verdict.pack import Pack
from counterd.verdict.print_check import PrintCheck
from counterd.verdict.security import FeatureCheck, Infrared, too_damaged


def feed_checks(designs: Sequence[Design], paper_transmission: float) -> list[Check]:
    """These need no pack, and so also serve while notes are captured."""
    return [
        Check("lost lines", (), feed.lost_lines, of_the_paper=True),
        Check("dead channels", (), feed.dead_channels, of_the_paper=True),
        Check("shape", (), feed.Shape(designs), of_the_paper=True),
        Check("double by light", ("irt",), feed.DoubleByLight(paper_transmission), of_the_paper=True),
    ]


class Checks:
    """Those that one pack has been taught."""

    def __init__(self, pack: Pack, paper_transmission: float) -> None:
        """`paper_transmission` finds doubles when the pack has not measured its own paper."""
        manifest = pack.manifest
        self.print = PrintCheck(pack)
        self.infrared = Infrared(pack) if manifest.infrared else None
        self.features = [FeatureCheck(feature, pack) for feature in FEATURES if feature.name in manifest.features]

        self.fine_print = FinePrintCheck(pack) if manifest.fine_print else None

        self.paper_transmission = manifest.infrared.paper_transmission if manifest.infrared else paper_transmission
        checks = feed_checks(manifest.designs, self.paper_transmission)
        if manifest.paper_thickness:
            checks.append(Check("double by thickness", ("thick",), feed.DoubleByThickness(manifest.paper_thickness)))
        checks.append(Check("print", ("vis",), self.print.upper_face))
        checks.append(Check("other face", ("vis",), self.print.lower_face, faces=("lower",)))
        if self.infrared:
            checks.append(Check("known counterfeits", ("irr", "irt"), self.infrared.known_counterfeit, PATH_FACES))
            checks.append(Check("infrared", ("irr", "irt"), self.infrared.unlike_genuine, PATH_FACES))
        for check in self.features:
            checks.append(Check(check.feature.name, check.feature.needs, check, check.feature.faces))
        checks.append(Check("size", (), feed.wrong_size, of_the_paper=True))
        checks.append(Check("whole paper", (), too_damaged))
        if self.fine_print:
            # What was learnt on a machine's sensor does not hold for a photo, which is told by its lack of infrared.
            needs = ("vis", "irr", "irt") if self.infrared else ("vis",)
            checks.append(Check("fine print", needs, self.fine_print, PATH_FACES, least_dpi=LEAST_DPI))
        checks.append(Check("flaws", ("vis",), self.print.flawed, PATH_FACES))
        self.in_order = checks
