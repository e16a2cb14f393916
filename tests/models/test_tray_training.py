import json

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from counterd.tray.coco import read_coco
from counterd.tray.model_file import Model, load_model, model_content
from counterd_models.fitting import Checkpoint
from counterd_models.tray import files, training
from counterd_models.tray.crops import training_crop
from counterd_models.tray.grad_cam import grad_cam
from counterd_models.tray.loss import assign
from counterd_models.tray.mbdm import Mbdm
from counterd_models.tray.networks import ANCHORS, STRIDES, Detector, decode
from counterd_models.tray.scenes import MOSAIC_GRIDS, training_scene
from counterd_models.tray.stock import Stock, pieces_of
from tests.support.helpers import counterd

pytestmark = pytest.mark.offline

RECIPE = training.Recipe("mbdm", 2, width=0.03)


@pytest.fixture(scope="module")
def coco(tmp_path_factory):
    """Green discs and green oblongs on black."""
    folder, rng, images, marks = tmp_path_factory.mktemp("coco"), np.random.default_rng(0), [], []
    for number in range(8):
        picture, (x, y) = np.zeros((150, 200, 3), np.uint8), rng.integers(5, 30, 2).tolist()
        cv2.circle(picture, (x + 20, y + 20), 20, (0, 255, 0), -1)
        picture[90:130, 100:190] = (0, 255, 0)
        Image.fromarray(picture).save(folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "width": 200, "height": 150})
        marks += [
            {"image_id": number, "category_id": n, "bbox": box}
            for n, box in enumerate(([x, y, 41, 41], [100, 90, 90, 40]))
        ]
    categories = [{"id": 0, "name": "XTS-1-coin"}, {"id": 1, "name": "XTS-5-bill"}]
    (folder / "coco.json").write_text(json.dumps({"images": images, "annotations": marks, "categories": categories}))
    return folder / "coco.json"


@pytest.fixture(scope="module")
def stock(coco):
    return Stock(photos := read_coco(coco), [], pieces_of(photos, []), lambda *_: None)


def test_the_backbone_is_the_papers():
    with torch.device("meta"):
        backbone = Mbdm()
        predictions = Detector(backbone, 26)(torch.zeros(2, 3, 832, 832))
    assert sum(isinstance(layer, torch.nn.Conv2d) for layer in backbone.modules()) == 69
    assert round(sum(weights.numel() for weights in backbone.parameters()) / 1e6) == 164
    assert [tuple(each.shape[1:]) for each in predictions] == [(grid, grid, 3, 31) for grid in (104, 52, 26, 13)]


def test_boxes_follow_equations_1_to_4():
    offsets = torch.tensor([0, np.log(3), np.log(2), 0])
    box = decode(offsets, torch.tensor([2, 5]), torch.tensor([10, 30]), 8)
    assert box.tolist() == pytest.approx([20 - 10, 46 - 15, 20 + 10, 46 + 15])


def test_every_box_has_an_anchor_in_its_own_cell():
    boxes = np.array([[3, 3, 8, 8], [0, 0, 256, 256], [100, 20, 110, 250.0]])
    places = assign(boxes, np.array(ANCHORS), STRIDES, 256)
    for number, (x, y) in enumerate((boxes[:, :2] + boxes[:, 2:]) / 2):
        assert any(
            (row, column) == (y // STRIDES[scale], x // STRIDES[scale])
            for (scale, row, column, _), box in places.items()
            if box == number
        )


@pytest.mark.parametrize("pictures", MOSAIC_GRIDS)
def test_a_mosaic_keeps_its_boxes_on_the_money(pictures, stock, rng, monkeypatch):
    for name, value in (
        ("COMPOSED_SHARE", 0),
        ("EMPTY_SHARE", 0),
        ("MOSAIC_SHARE", 1),
        ("_with_money", lambda scene, *_: scene),
    ):
        monkeypatch.setattr(f"counterd_models.tray.scenes.{name}", value)
    monkeypatch.setattr("counterd_models.tray.scenes.photographed", lambda picture, _: picture)
    scenes = [training_scene(stock, rng, 256, pictures) for _ in range(10)]
    assert np.mean([len(scene.boxes) for scene in scenes]) > pictures
    for scene in scenes:
        green = scene.picture[..., 1] > 128
        for (left, top, right, bottom), number in zip(scene.boxes.round().astype(int), scene.classes, strict=True):
            assert green[top:bottom, left:right].mean() > (0.8 if number else 0.5)
        assert green.sum() < 1.5 * np.prod(scene.boxes[:, 2:] - scene.boxes[:, :2], axis=1).sum() + 1500


def test_crops_are_of_every_sort(stock, rng):
    crops = [training_crop(stock, rng) for _ in range(60)]
    assert {crop.picture.shape for crop in crops} == {(128, 128, 3)}
    assert {crop.number for crop in crops} == {-2, 0, 1}


def test_an_interrupted_training_resumes_to_the_same_weights(stock, tmp_path, monkeypatch):
    monkeypatch.setattr("counterd_models.fitting.CHECKPOINT_EVERY", 1)
    monkeypatch.setattr(training, "SCENES_A_STEP", 2)
    checkpoint, stages = Checkpoint(tmp_path / "resume", "same"), []

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.train(training.untrained(RECIPE, 2), stock, RECIPE, interrupt, checkpoint)
    training.train(
        resumed := training.untrained(RECIPE, 2), stock, RECIPE, lambda stage, *_: stages.append(stage), checkpoint
    )
    training.train(unbroken := training.untrained(RECIPE, 2), stock, RECIPE, lambda *_: None, None)
    assert stages == ["Training (resumed at step 1)"]
    assert all(torch.equal(a, b) for a, b in zip(resumed.parameters(), unbroken.parameters(), strict=True))


def test_a_shipped_detector_is_the_same_in_torch_and_explains_itself(clear_photo):
    served = load_model("mobilenet", "detector")
    detector = files.restored(model_content("mobilenet"), served.description, "mobilenet").eval()
    picture = cv2.resize(clear_photo.read()[0], (192, 256))
    with torch.no_grad():
        objectness = torch.cat([each[..., 4].flatten() for each in detector(training.as_tensor([picture]))]).sigmoid()
    assert objectness.numpy() == pytest.approx(served.run([picture])[1][0], abs=1e-3)
    maps = grad_cam(detector, picture)
    assert list(maps) == [4, 8, 16, 32, 64]
    money = np.zeros((256, 192), bool)
    for left, top, right, bottom in (clear_photo.boxes * np.tile(np.divide((192, 256), clear_photo.size), 2)).astype(
        int
    ):
        money[top:bottom, left:right] = True
    assert any(heat[money].mean() > 2 * heat[~money].mean() for heat in maps.values())


def test_the_commands_train_and_draw(coco, tmp_path):
    model = tmp_path / "narrow.onnx"
    train = ("tray-model", "train", coco, "-o", model, "--network", "mbdm", "--width", 0.03, "--steps", 1)
    assert "validation photos" in counterd(*train, "--scales", 3, "--mosaic", "none", "--second-look", "none").stdout
    description = Model(model.read_bytes(), "detector", "").description
    assert description.classes == ["XTS-1-coin", "XTS-5-bill"]
    assert (description.recipe["scales"], description.recipe["mosaic"]) == (3, 1)
    counterd("tray-model", "gradcam", coco.with_name("0.png"), "--model", model, "-o", tmp_path / "cam.png")
    assert Image.open(tmp_path / "cam.png").width > 1000
    assert "different classes" in counterd("tray-model", "score", coco, "--model", model, status=2).stderr
