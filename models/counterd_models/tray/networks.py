"""The detector, with the paper's head on either backbone, and the second look. Both take RGB levels of 0 to 255."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from counterd_models.tray.layers import Backbone, Pointwise, convolution
from counterd_models.tray.mobilenet import MobileNet, weights_under

STRIDES = (8, 16, 32, 64)
HEAD_CHANNELS = (32, 48, 96, 96)
# Width and height in pixels. Photos come in any orientation, so the anchors are symmetric.
ANCHORS = (
    ((12, 12), (19, 19), (30, 30)),
    ((46, 46), (72, 38), (38, 72)),
    ((96, 96), (140, 70), (70, 140)),
    ((190, 190), (230, 120), (120, 230)),
)
LOOK_FEATURES = 960


def _standardised(pictures: Tensor) -> Tensor:
    mean, spread = pictures.new_tensor([123.7, 116.3, 103.5]), pictures.new_tensor([58.4, 57.1, 57.4])  # ImageNet's
    return (pictures - mean[:, None, None]) / spread[:, None, None]


def decode(offsets: Tensor, cells: Tensor, anchors: Tensor, stride: int) -> Tensor:
    """The paper's equations 1 to 4, as left, top, right and bottom in pixels."""
    centres = (offsets[..., :2].sigmoid() + cells) * stride
    sizes = anchors * offsets[..., 2:4].clamp(max=4).exp()
    return torch.cat([centres - sizes / 2, centres + sizes / 2], -1)


class _Scale(nn.Module):
    def __init__(self, inputs: int, channels: int, classes: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            convolution(inputs, channels, 1),
            convolution(channels, 2 * channels, 3),
            convolution(2 * channels, channels, 1),
        )
        self.widen = convolution(channels, 2 * channels, 3)
        self.predict = Pointwise(2 * channels, 3 * (5 + classes), bias=True)
        assert self.predict.bias is not None
        with torch.no_grad():  # almost every cell is empty, and almost every class wrong
            self.predict.bias.view(3, -1)[:, 4:] = -4


class Detector(nn.Module):
    def __init__(self, backbone: Backbone, classes: int, scales: int = 4) -> None:
        """With three scales, the finest is left out."""
        super().__init__()
        if isinstance(backbone, MobileNet):  # it ends at stride 32
            backbone.stages.append(convolution(backbone.channels[-1], 160, 3, 2))
            backbone.channels.append(160)
        self.backbone, self.strides = backbone, STRIDES[-scales:]
        self.anchors: Tensor
        self.register_buffer("anchors", torch.tensor(ANCHORS[-scales:], dtype=torch.float32))
        if scales == 3:  # the finest scale that is left has the small coins as well
            self.anchors[0] = torch.tensor([[14, 14], [27, 27], [52, 52]])
        widths, taps = HEAD_CHANNELS[-scales:], backbone.channels[-scales:]
        passed_down = [*widths[:-1], 0]
        self.scales = nn.ModuleList(
            _Scale(tap + passed, width, classes) for tap, passed, width in zip(taps, passed_down, widths, strict=True)
        )
        self.laterals = nn.ModuleList(convolution(widths[n + 1], widths[n], 1) for n in range(scales - 1))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """For each scale, finest first: picture, row, column, anchor, then 4 offsets, objectness and the classes."""
        return self.head(self.features(pictures))

    def features(self, pictures: Tensor) -> list[Tensor]:
        return self.backbone(_standardised(pictures))

    def head(self, features: list[Tensor]) -> list[Tensor]:
        predictions: list[Tensor] = []
        coarser = None
        for number, maps in reversed(list(enumerate(features[-len(self.scales) :]))):
            scale = self.scales[number]
            assert isinstance(scale, _Scale)
            if coarser is not None:
                maps = torch.cat([functional.interpolate(self.laterals[number](coarser), scale_factor=2), maps], 1)
            coarser = scale.mix(maps)
            predicted = scale.predict(scale.widen(coarser)).permute(0, 2, 3, 1)
            predictions.insert(0, predicted.reshape(*predicted.shape[:3], 3, -1))
        return predictions

    def boxes(self, predictions: list[Tensor]) -> list[Tensor]:
        decoded = []
        for predicted, anchors, stride in zip(predictions, self.anchors, self.strides, strict=True):
            rows, columns = (torch.arange(count, device=predicted.device) for count in predicted.shape[1:3])
            cells = torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], -1)[:, :, None].float()
            decoded.append(decode(predicted, cells, anchors, stride))
        return decoded


class SecondLook(nn.Module):
    """Names one cut-out piece, and says by what factor (its logarithm) a coin is larger than its box."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.conv, self.bn1 = Pointwise(self.backbone.channels[-1], LOOK_FEATURES), nn.BatchNorm2d(LOOK_FEATURES)
        self.names = nn.Sequential(nn.Dropout(0.2), nn.Linear(LOOK_FEATURES, classes))
        self.size = nn.Linear(LOOK_FEATURES, 1)

    def take_weights(self, weights: dict[str, Tensor]) -> None:
        self.backbone.take_weights(weights)
        self.conv.load_state_dict(weights_under("blocks.6.0.conv.", weights))
        self.bn1.load_state_dict(weights_under("blocks.6.0.bn1.", weights))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        features = functional.hardswish(self.bn1(self.conv(self.backbone(_standardised(crops))[-1]))).mean((2, 3))
        return self.names(features), 0.05 * self.size(features)[:, 0]
