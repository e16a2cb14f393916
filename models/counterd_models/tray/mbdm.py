"""The backbone of the paper's table 2: 69 convolutions."""

from torch import Tensor, nn

from counterd_models.tray.layers import Backbone, convolution

FIRST_FILTERS = 32
STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 8), (2048, 4))  # filters, residual blocks


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow, self.widen = convolution(channels, channels // 2, 1), convolution(channels // 2, channels, 3)
        # Starting close to the identity lets so deep a network learn from its first steps.
        nn.init.constant_(self.widen.get_parameter("1.weight"), 0.1)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.widen(self.narrow(maps))


class Mbdm(Backbone):
    def __init__(self, width: float = 1) -> None:
        """`width` scales every layer's filters; 1 is the paper's network."""
        super().__init__()
        first, *self.channels = (max(4, 2 * round(n * width / 2)) for n in (FIRST_FILTERS, *(n for n, _ in STAGES)))
        stages = [
            nn.Sequential(convolution(inputs, outputs, 3, 2), *(_Residual(outputs) for _ in range(blocks)))
            for inputs, outputs, (_, blocks) in zip([first, *self.channels], self.channels, STAGES, strict=False)
        ]
        stages[0].insert(0, convolution(3, first, 3))
        self.stages = nn.ModuleList(stages)
