"""The comparer: a small network that reads how a face differs from its design, and says whether it was altered.

Like the descriptor it is trained once, knows no currency, and is built into every pack.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from counterd.verdict.alterations import FINDINGS
from counterd.verdict.comparison import MAPS
from counterd.verdict.tones import GRID
from counterd_models.export import Graph

WIDTH, SUMMARY = 24, 32
REACHES = (1, 2, 3)
SHIPPED = Path(__file__).with_name("comparer.onnx")


class Comparer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(MAPS, WIDTH, 1)
        self.layers = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=reach, dilation=reach) for reach in REACHES)
        self.where = nn.Conv2d(WIDTH, 1, 1)
        self.summary = nn.Conv2d(2 * WIDTH, SUMMARY, 1)
        self.findings = nn.Conv2d(SUMMARY, len(FINDINGS), 1)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.first(maps).relu()
        for layer in self.layers:
            maps = (maps + layer(maps)).relu()
        pooled = torch.cat([maps.mean((2, 3), keepdim=True), maps.amax((2, 3), keepdim=True)], dim=1)
        return self.findings(self.summary(pooled).relu()).flatten(1), self.where(maps)[:, 0]


@torch.no_grad()
def export_comparer(model: Comparer) -> bytes:
    graph = Graph()
    maps = graph.add("Relu", graph.add("Conv", "maps", *model.first.parameters()))
    for layer, reach in zip(model.layers, REACHES, strict=True):
        added = graph.add("Conv", maps, *layer.parameters(), pads=[reach] * 4, dilations=[reach] * 2)
        maps = graph.add("Relu", graph.add("Add", maps, added))
    graph.add("Squeeze", graph.add("Conv", maps, *model.where.parameters()), np.array([0, 1]), output="where")
    pooled = graph.add("Concat", graph.add("GlobalAveragePool", maps), graph.add("GlobalMaxPool", maps), axis=1)
    summary = graph.add("Relu", graph.add("Conv", pooled, *model.summary.parameters()))
    findings = graph.add("Conv", summary, *model.findings.parameters())
    graph.add("Squeeze", findings, np.array([0, 2, 3]), output="findings")
    return graph.finished("comparer", {"maps": (1, MAPS, *GRID)}, {"findings": (len(FINDINGS),), "where": GRID})
