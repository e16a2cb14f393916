"""The reader: it finds the line of print in a window, and says what stands in each column of that line."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from counterd.verdict.serials.decoding import ALPHABET, COLUMN
from counterd.verdict.serials.reader import HEIGHT, window_width
from counterd_models.tracing import traced

ROWS_READ = 5  # of the maps, about the line's middle
LINE_COLUMNS = 21  # a serial is the only print in its window that runs on this far


def _layer(inputs: int, outputs: int, kernel: tuple[int, int], stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel[0] // 2, kernel[1] // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ReaderNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(_layer(1, 16, (5, 5), 2), _layer(16, 24, (3, 3)), _layer(24, 48, (3, 3), 2))
        self.line = nn.Sequential(
            _layer(48, 8, (3, 3)),
            nn.AvgPool2d((1, LINE_COLUMNS), 1, (0, LINE_COLUMNS // 2)),
            _layer(8, 16, (5, 1)),
            nn.Conv2d(16, 1, (3, 1), padding=(1, 0)),
        )
        # Each column sees little more than one character, so that no serial can be learnt by heart.
        self.characters = nn.Sequential(
            _layer(48 * ROWS_READ, 160, (1, 3)), _layer(160, 160, (1, 1)), nn.Conv2d(160, len(ALPHABET), 1)
        )

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [window, column, class] and [window, row, column] for uint8 [window, y, x]."""
        levels = (windows[:, None].float() + 12).log()
        levels = levels - levels.mean((2, 3), keepdim=True)
        maps = self.strokes(levels / (levels.square().mean((2, 3), keepdim=True).sqrt() + 0.02))
        line = self.line(maps)[:, 0]
        weights, reach = line.softmax(1), ROWS_READ // 2
        padded = functional.pad(weights, (0, 0, reach, reach))
        shifted = torch.stack([padded[:, offset : offset + line.shape[1]] for offset in range(ROWS_READ)], 1)
        read = (shifted.permute(0, 3, 1, 2) @ maps.permute(0, 3, 2, 1)).flatten(2)
        return self.characters(read.transpose(1, 2)[:, :, None])[:, :, 0].transpose(1, 2), line


class _Served(nn.Module):
    def __init__(self, network: ReaderNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        logits, line = self.network(windows)
        return logits.softmax(2), (line.softmax(1) * (COLUMN * torch.arange(line.shape[1]))[:, None]).sum(1)


def export(network: ReaderNetwork) -> bytes:
    example = torch.zeros((2, HEIGHT, window_width(10)), dtype=torch.uint8)
    return traced(_Served(network), example, "windows", {0: "windows", 1: "rows", 2: "columns"})
