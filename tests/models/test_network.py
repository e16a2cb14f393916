import numpy as np
import onnx
import pytest
import torch
from captum.attr import LayerGradCam
from torch.nn import functional

from counterd.imaging.channels import joint_input
from counterd.imaging.normalise import network_input
from counterd.verdict.heatmaps import explain_heads, grad_cam, pgrad_cam
from counterd.verdict.network import Network
from counterd.verdict.network_shapes import heads
from counterd.verdict.pack import load_pack, pack_up, shipped_names, unpack
from counterd_models.descriptor import load_descriptor
from counterd_models.export import export
from counterd_models.fitting import Checkpoint, fit
from counterd_models.joint import JointNetwork

pytestmark = pytest.mark.offline


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    model = JointNetwork(3, 8, load_descriptor()).train()
    for _ in range(30):  # so that folding has running statistics to get wrong
        model(torch.randn(4, 3, 60, 120))
    return model.eval()


@pytest.fixture(scope="module")
def pack(model, xts):
    graph, arrays = export(model)
    return unpack(pack_up(xts.manifest, xts.graphs | {"network": graph}, xts.arrays | arrays), "exported")


@pytest.fixture
def planes(mint, feeder):
    return joint_input(feeder.scan(mint.note("20")).planes)


def as_input(planes):
    return torch.from_numpy(network_input(planes, 3))[None]


def test_onnx_runtime_agrees_with_pytorch(model, pack, planes):
    logits, cells = pack.network.run(planes, ["logits", "cells"])
    with torch.no_grad():
        assert logits == pytest.approx(model(as_input(planes))[0].numpy(), abs=2e-3)
        assert cells == pytest.approx(model.descriptor(as_input(planes)[:, :1])[0].permute(1, 2, 0).numpy(), abs=1e-4)


@pytest.mark.parametrize("name", shipped_names())
def test_each_shipped_network_reads_any_picture_as_unit_vectors(name, planes):
    network = load_pack(name).network
    for note in (planes, planes[:1], np.zeros_like(planes), np.full_like(planes, 255)):
        reading = network.read(note)
        assert 0 < reading.design_probability <= 1
        assert np.linalg.norm(reading.cells, axis=-1) == pytest.approx(1, abs=1e-5)


def test_a_pack_runs_the_graph_that_it_holds(model, pack, planes):
    graph = onnx.load_from_string(export(model)[0])
    next(node for node in graph.graph.node if node.op_type == "MaxPool").op_type = "AveragePool"
    network = Network(graph.SerializeToString(), pack.manifest)
    assert not np.allclose(network.read(planes).cells, pack.network.read(planes).cells, atol=0.01)


def test_the_loss_weighs_authenticity_twice(model):
    logits = torch.zeros(1, 14)
    targets = dict.fromkeys(("value", "direction", "authenticity"), torch.tensor([0]))
    assert model.loss(logits, targets).item() == pytest.approx(np.log(8) + np.log(4) + 2 * np.log(2))


@pytest.mark.parametrize("head", ["value", "direction", "authenticity"])
def test_heat_maps_agree_with_autograd_captum_and_the_equations(model, pack, planes, head):
    explained = explain_heads(pack, planes)[head]
    target = range(14)[heads(8)[head]][explained.choice]
    maps = model.maps(as_input(planes)).detach().requires_grad_()
    (gradient,) = torch.autograd.grad(model.logits(maps)[0, target], maps)
    assert explained.gradient == pytest.approx(gradient[0].numpy(), abs=2e-3 * gradient.abs().max().item())

    tap = torch.nn.Identity()
    cam = LayerGradCam(lambda note: model.logits(tap(model.maps(note))), tap).attribute(as_input(planes), target)
    cam = cam[0, 0].detach().numpy()
    assert explained.grad_cam == pytest.approx(cam.clip(min=0), abs=0.01 * float(np.abs(cam).max()))

    bell = torch.exp(-(torch.arange(-4.0, 5) ** 2) / 2)
    kernel = (bell[:, None] * bell / (2 * np.pi)).expand(32, 1, 9, 9)
    weights = functional.conv2d(functional.pad(gradient, (4,) * 4, "reflect"), kernel, groups=32).relu()
    expected = (weights * maps).sum(dim=1)[0].detach().numpy()
    assert explained.pgrad_cam == pytest.approx(expected, abs=0.005 * float(expected.max()))


def test_pgrad_cam_keeps_what_grad_cam_averages_away():
    maps, gradient = np.ones((1, 13, 28), np.float32), np.full((1, 13, 28), -1, np.float32)
    gradient[0, :, :8] = 1
    assert not grad_cam(maps, gradient).any()
    assert pgrad_cam(maps, gradient)[6, 2] == pytest.approx(1)
    assert pgrad_cam(maps, gradient)[6, 20] == 0


def test_resumed_training_ends_where_an_unbroken_run_does(tmp_path):
    def train(checkpoint, break_at=None):
        torch.manual_seed(0)
        model, seen = torch.nn.Linear(4, 1), []

        def progress(_, done, __):
            seen.append(done)
            if done == break_at:
                raise KeyboardInterrupt

        def loss(rng):
            return (model(torch.from_numpy(rng.random((8, 4), np.float32))) - 1).square().mean()

        fit(model, loss, steps=80, rate=0.01, progress=progress, checkpoint=checkpoint)
        return model.weight, seen[0]

    checkpoint = Checkpoint(tmp_path / "a.resume", "these notes")
    with pytest.raises(KeyboardInterrupt):
        train(checkpoint, break_at=60)
    weights, first_step = train(checkpoint)
    assert first_step == 51
    assert torch.equal(weights, train(None)[0])
    assert train(Checkpoint(checkpoint.path, "other notes"))[1] == 1
