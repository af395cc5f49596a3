"""Transforms against results recorded from torchvision 0.28.

To record them again, run this file as a script where torchvision is installed.
"""

import io
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as ours
from tinygrad_edu import vision
from tinygrad_edu.errors import InputError
from tinygrad_edu.vision import transforms
from tinygrad_edu.vision.transforms import v2

RECORDED = Path(__file__).with_name("torchvision_results.json")

# Each is evaluated among the names of `transforms`, and given images in every form.
ON_ANY_IMAGE = [
    "Resize(9)",
    "Resize(30, max_size=33)",
    "Resize((7, 25), InterpolationMode.BICUBIC)",
    "Resize((20, 6), 0)",
    "Resize([5], InterpolationMode.NEAREST_EXACT)",
    "CenterCrop(6)",
    "CenterCrop((16, 20))",
    "CenterCrop((5, 22))",
    "Pad(2)",
    "Pad((1, 2, 3, 0), fill=1)",
    "Pad((1, 3), padding_mode='edge')",
    "Pad((2, -1, 3, 1), padding_mode='symmetric')",
    "Pad(3, padding_mode='reflect')",
    "Grayscale()",
    "RandomHorizontalFlip()",
    "RandomVerticalFlip(0.7)",
    "RandomGrayscale(0.6)",
    "RandomCrop(10, padding=4)",
    "RandomCrop((13, 17))",
    "RandomCrop((13, 5))",
    "RandomCrop(20, pad_if_needed=True)",
    "RandomResizedCrop(8)",
    "RandomResizedCrop(8, scale=(2, 3), ratio=(0.5, 0.6))",
    "RandomRotation(40)",
    "RandomRotation((10, 80), InterpolationMode.BILINEAR, expand=True, fill=1)",
    "RandomRotation(30, center=(3, 4))",
    "RandomAffine(20, (0.1, 0.3), (0.8, 1.2), 10)",
    "RandomAffine(0, shear=(-5, 5, 10, 20), interpolation=InterpolationMode.BILINEAR, center=(2, 9))",
    "ColorJitter(0.4, 0.4, 0.4, 0.2)",
    "ColorJitter(contrast=(0.2, 3))",
    "RandomApply([CenterCrop(4), Pad(1)], 0.6)",
    "RandomChoice([CenterCrop(4), Pad(1), Grayscale()])",
    "Compose([RandomCrop(12, 2), RandomHorizontalFlip(), Lambda(functional.vflip)])",
    "Lambda(lambda image: functional.crop(image, -2, 10, 9, 12))",
    "GaussianBlur(5)",
    "Compose([RandomInvert(), RandomAutocontrast(), RandomAdjustSharpness(2), v2.RandomSolarize(0.7)])",
    "Lambda(lambda image: functional.affine(image, *RandomAffine.get_params([0, 9], None, [1, 2], None, [5, 5])))",
    "GaussianBlur((3, 7), 1.5)",
    "Lambda(lambda image: functional.gaussian_blur(image, [5, 3]))",
    "Lambda(lambda image: functional.autocontrast(functional.adjust_sharpness(image, 0.2)))",
    "v2.RandomCrop((13, 5))",
    "v2.RandomChoice([CenterCrop(4), Pad(1), Grayscale()], [1, 2, 3])",
    "v2.Compose([v2.RandomHorizontalFlip(), v2.ToImage(), v2.ToDtype(t.float32, scale=True)])",
]
ON_TENSORS = [
    "Resize((7, 25), antialias=False)",
    "Resize((20, 6), InterpolationMode.BICUBIC, antialias=False)",
    "RandomErasing(0.8)",
    "ConvertImageDtype(t.uint8)",
    "ConvertImageDtype(t.int16)",
    "Compose([ConvertImageDtype(t.float64), Normalize((0.3,), (0.2,)), RandomErasing(1, value='random')])",
    "Compose([ConvertImageDtype(t.float32), Normalize(0.5, 0.25, inplace=True)])",
]
ON_PILLOW = [
    "Compose([ToTensor(), Normalize([0.1307], [0.3081])])",
    "Compose([PILToTensor(), ToPILImage()])",
    "Compose([ToTensor(), ToPILImage(), Grayscale(3), Pad(1, (1, 2, 3))])",
    "Compose([Lambda(lambda image: image.convert('1')), ToTensor()])",
    "Resize(7, InterpolationMode.LANCZOS)",
    "Compose([RandomPosterize(2), RandomEqualize(), RandomSolarize(100), v2.RandomInvert()])",
    "Lambda(lambda image: datasets.FakeData(9, (3, 5, 4), 7, RandomCrop(3), random_offset=2)[4][0])",
]
GRIDS = [
    "utils.make_grid(image)",
    "utils.make_grid(image[0], normalize=True)",
    "utils.make_grid([image, image * 2, image - 1], 2, 1, pad_value=0.5)",
    "utils.make_grid(t.stack([image, image * 2]), normalize=True)",
    "utils.make_grid(t.stack([image, image * 2]), padding=0, normalize=True, scale_each=True)",
    "utils.make_grid(t.stack([image, -image]), 1, normalize=True, value_range=(-0.5, 0.5))",
]
POLICIES = [
    "RandAugment()",
    "RandAugment(3, 20, interpolation=InterpolationMode.BILINEAR, fill=9)",
    "TrivialAugmentWide()",
]
WITH_A_MASK = [
    "Resize((20, 9))",
    "Resize(7, InterpolationMode.NEAREST_EXACT)",
    "CenterCrop(15)",
    "Pad(2, {Mask: 255, 'others': 0})",
    "RandomCrop(14, 2)",
    "RandomResizedCrop(20)",
    "RandomRotation(40, 'bilinear', fill={Mask: 9, 'others': 0})",
    "RandomAffine(20, (0.1, 0.3), interpolation=InterpolationMode.BILINEAR)",
    "Compose([RandomHorizontalFlip(), RandomVerticalFlip(), GaussianBlur(3), RandomGrayscale(0.5)])",
    "RandomApply([ColorJitter(0.3), RandomChoice([Grayscale(), CenterCrop(4)])])",
    "Compose([ToImage(), ToDtype(t.float32, True), Normalize([0.5], [2]), RandomErasing(), ToPureTensor()])",
    "Compose([ToImage(), ToDtype({Image: t.float64, Mask: t.int64, 'others': None}, scale=True)])",
    "Lambda(lambda mask: functional.resize(functional.horizontal_flip(mask), [5, 30]), Mask)",
]
IN_EVERY_MODE = [
    "PILToTensor()",
    "v2.Compose([v2.ToImage(), v2.ToDtype(t.float32, scale=True)])",
    "Compose([PILToTensor(), Pad(1), ConvertImageDtype(t.float64)])",
    "Compose([CenterCrop(20), RandomRotation(30), Grayscale(), ToTensor()])",
]
MODES = ("1", "P", "LA", "RGBA", "CMYK", "I", "F", "I;16")
CASES = [
    *((code, form) for code in IN_EVERY_MODE for form in MODES),
    *(("ToTensor()", form) for form in MODES[:-1]),
    ("ColorJitter(hue=0.3)", "P"),
    *((version + code, form) for code in POLICIES for version in ("", "v2.") for form in ("RGB", "L")),
    *((code, form) for code in ON_ANY_IMAGE + ON_PILLOW for form in ("RGB", "L")),
    *((code, form) for code in ON_ANY_IMAGE + ON_TENSORS for form in ("float", "grey", "byte", "batch")),
    *((f"lambda image: {code}", form) for code in GRIDS for form in ("float", "grey")),
]


def picture(t, form, seed=0):
    pixels = np.random.RandomState(seed).randint(256, size=(13, 17, 3)).astype(np.uint8)
    if form == "I;16":
        return pytest.importorskip("PIL.Image").fromarray(pixels[..., 0] * np.uint16(257))
    if form in ("RGB", "L", *MODES):
        return pytest.importorskip("PIL.Image").fromarray(pixels).convert(form)
    image = t.tensor(pixels.transpose(2, 0, 1).copy())
    return {
        "byte": image,
        "float": image / 255,
        "grey": image[:1] / 255,
        "batch": t.stack([image, ~image]) / 255,
    }[form]


def outputs(t, library, code, form, seed=0):
    """Four results in a row, and then the generator's next number."""
    transform = eval(
        code, {**vars(library.transforms), "t": t, "utils": library.utils, "datasets": library.datasets}
    )
    t.manual_seed(seed), random.seed(seed)
    return [np.asarray(transform(picture(t, form, seed))) for _ in range(4)] + [np.asarray(t.rand(1))]


def on_samples(t, library, code, form):
    """Likewise for an image with its mask and its label, and the type that each part comes back with."""
    transform = eval(code, {**vars(library.transforms.v2), **vars(library.tv_tensors), "t": t})
    image = library.tv_tensors.Image(picture(t, "float")) if form == "marked" else picture(t, form)
    mask = library.tv_tensors.Mask(picture(t, "byte", seed=1)[0] // 64)
    t.manual_seed(0)
    results = [transform(image, mask, 3) for _ in range(3)]
    nested = transform({"image": image, "target": [mask, t.tensor(7)]})
    parts = [*(part for result in results for part in result), nested["image"], *nested["target"]]
    return [
        *fingerprint([*map(np.asarray, parts), np.asarray(t.rand(1))]),
        [type(x).__name__ for x in parts[-3:]],
    ]


def each_change(t, library, code, form):
    """One small sum for each of many draws, so that every change of a policy is met."""
    transform = eval(code, {**vars(library.transforms)})
    image = library.transforms.functional.resize(picture(t, "float") * 0.8, [40, 30], 0)
    image = (image * 255).byte() if form == "byte" else image
    t.manual_seed(0)
    return [round(fingerprint([np.asarray(transform(image)), np.zeros(1)])[1], 2) for _ in range(50)]


SAMPLE_CASES = [(code, form) for code in WITH_A_MASK for form in ("RGB", "float", "marked")]
POLICY_CASES = [("TrivialAugmentWide()", "byte"), ("v2.RandAugment(1, 13)", "float")]


def fingerprint(arrays):
    values = np.concatenate([array.ravel() / (255 if array.dtype == np.uint8 else 1) for array in arrays])
    layout = " ".join(sorted({f"{array.dtype}{list(array.shape)}" for array in arrays[:-1]}))
    return [layout, round(float(values @ np.sin(np.arange(len(values)))), 5), round(arrays[-1].item(), 7)]


@pytest.fixture(scope="module")
def recorded():
    return json.loads(RECORDED.read_text(encoding="utf-8"))


def tolerance(recorded, code, form):
    """A byte may round either way: if it lies halfway, or is blended by another version of Pillow."""
    if form in ("RGB", "L") and re.search("Jitter|Augment|harpness", code):
        return 1e-3 if pytest.importorskip("PIL").__version__.startswith(recorded["Pillow"]) else 0.15
    return 0.05 if form == "byte" else 1e-3


@pytest.mark.parametrize(("code", "form"), CASES)
def test_same_results_and_draws_as_torchvision(recorded, code, form):
    layout, total, next_draw = fingerprint(outputs(ours, vision, code, form))
    expected = recorded[f"{code} on {form}"]
    assert [layout, next_draw] == expected[::2]
    assert total == pytest.approx(expected[1], abs=tolerance(recorded, code, form))


@pytest.mark.parametrize(("code", "form"), SAMPLE_CASES)
def test_an_image_with_its_mask_as_in_torchvision(recorded, code, form):
    found, expected = on_samples(ours, vision, code, form), list(recorded[f"{code} with a mask on {form}"])
    assert found.pop(1) == pytest.approx(expected.pop(1), abs=tolerance(recorded, code, form))
    assert found == expected


@pytest.mark.parametrize(("code", "form"), POLICY_CASES)
def test_every_change_of_a_policy_on_tensors(recorded, code, form):
    assert each_change(ours, vision, code, form) == pytest.approx(
        recorded[f"each {code} on {form}"], abs=0.05
    )


@pytest.mark.parametrize("code", ["Resize((20, 9), 'bicubic')", "RandomResizedCrop(8)"])
def test_v2_resizes_bytes_as_it_does_pillow_images(code):
    transform, results = eval(code, vars(v2)), []
    for image in (picture(ours, "RGB"), ours.stack([picture(ours, "byte")] * 2)):
        ours.manual_seed(0)
        results.append(v2.ToImage()(transform(image)).tolist())
    assert [results[0]] * 2 == results[1]


def test_marks_outlast_copies_and_files_but_not_ops():
    mask, file = vision.tv_tensors.Mask([[1, 2], [3, 4]]), io.BytesIO()
    ours.save(mask, file)
    copies = mask.clone(), mask.detach(), mask.to(ours.uint8), ours.load(io.BytesIO(file.getvalue()))
    assert {type(x) for x in copies} == {type(mask)}
    assert {type(x) for x in (mask + 1, mask[0], ours.stack([mask]))} == {ours.Tensor}
    assert repr(mask) == "Mask([[1, 2],\n      [3, 4]])"


def test_gradients_pass_through_transforms_of_tensors():
    steps = transforms.Pad(1, 0.5), transforms.Resize((4, 7)), transforms.Normalize([0.1], [0.5])
    model = ours.nn.Sequential(*steps, transforms.RandomRotation((20, 20), 2), transforms.CenterCrop(3))
    assert ours.autograd.gradcheck(model, ours.rand(1, 3, 4, dtype=ours.float64, requires_grad=True))


def test_a_pipeline_prints_as_torchvisions_does():
    steps = [
        transforms.Resize(4),
        transforms.RandomCrop(3),
        transforms.ToTensor(),
        v2.Normalize((0.5,), (2,)),
    ]
    assert str(transforms.Compose(steps)).splitlines() == [
        "Compose(",
        "    Resize(size=4, interpolation=bilinear, max_size=None, antialias=True)",
        "    RandomCrop(size=(3, 3), padding=None)",
        "    ToTensor()",
        "    Normalize(mean=(0.5,), std=(2,))",
        ")",
    ]


@pytest.mark.parametrize(
    ("error", "message", "code"),
    [
        (RuntimeError, "3 values.*1 channel", "Normalize([0.5] * 3, [0.5] * 3)(t.ones(1, 4, 4))"),
        (TypeError, "ToTensor", "Normalize([0.5], [0.5])(t.ones(1, 4, 4).byte())"),
        (ValueError, "std of 0", "Normalize([0.5], [0])(t.ones(1, 4, 4))"),
        (TypeError, "already a tensor", "ToTensor()(t.ones(1, 4, 4))"),
        (TypeError, "ToPILImage", "Resize(2)(t.ones(4, 4).numpy())"),
        (ValueError, "pad_if_needed", "RandomCrop(5)(t.ones(1, 4, 4))"),
        (ValueError, "channels", "ToPILImage()(t.ones(9, 9, 3))"),
        (ValueError, "odd", "GaussianBlur(4)"),
        (ValueError, "one size", "v2.RandomCrop(2)(t.ones(1, 4, 4), t.vision.tv_tensors.Mask(t.ones(5, 5)))"),
        (TypeError, "Mask", "v2.RandAugment()(t.ones(1, 4, 4), t.vision.tv_tensors.Mask(t.ones(4, 4)))"),
        (ValueError, "hue", "ColorJitter(hue=0.7)"),
        (ValueError, "degrees", "RandomRotation(-3)"),
    ],
)
def test_misuse_is_explained(error, message, code):
    with pytest.raises(error, match=message):
        eval(code, {**vars(transforms), "t": ours})


def test_save_image(tmp_path):
    pillow = pytest.importorskip("PIL.Image")
    images = ours.tensor([-1, 0.5, 0.999, 2], requires_grad=True).view(4, 1, 1, 1)
    for target in (tmp_path / "grid.PNG", io.BytesIO()):
        vision.utils.save_image(
            images, target, None if isinstance(target, Path) else "png", nrow=2, padding=0
        )
        with pillow.open(target) as image:
            assert np.asarray(image).transpose(2, 0, 1).tolist() == [[[0, 128], [255, 255]]] * 3
    with pytest.raises(InputError, match=r"\.png"):
        vision.utils.save_image(images, tmp_path / "grid")
    assert [path.name for path in tmp_path.iterdir()] == ["grid.PNG"]


def test_read_image(tmp_path):
    picture(ours, "RGB").save(path := tmp_path / "a.png")
    assert ours.equal(vision.io.read_image(path), picture(ours, "byte"))
    assert vision.io.decode_image(str(path), "gray").shape == (1, 13, 17)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(RuntimeError, match="a.png is damaged"):
        vision.io.read_image(path)


def test_16_bit_pixels_keep_their_values(tmp_path):
    pillow, values = pytest.importorskip("PIL.Image"), [[0, 300, 40000, 65535]]
    image = pillow.fromarray(np.array(values, np.uint16))
    image.save(path := tmp_path / "depth.png")
    big_endian = pillow.frombytes("I;16B", image.size, np.array(values, ">u2").tobytes())
    for convert in (transforms.ToTensor(), transforms.PILToTensor(), v2.ToImage()):
        assert convert(image).tolist() == convert(big_endian).tolist() == [values]
    assert vision.io.read_image(path).tolist() == [values]
    assert vision.io.read_image(path, "RGBA").tolist() == [values] * 3 + [[[65535] * 4]]


if __name__ == "__main__":
    import PIL.Image
    import torch
    import torchvision.transforms.v2

    crop = PIL.Image.Image.crop  # torchvision gives it NumPy's integers, which Pillow 13 refuses
    PIL.Image.Image.crop = lambda image, box: crop(image, tuple(map(int, box)))
    theirs = torch, torchvision
    record = {f"{code} on {form}": fingerprint(outputs(*theirs, code, form)) for code, form in CASES}
    record |= {
        f"{code} with a mask on {form}": on_samples(*theirs, code, form) for code, form in SAMPLE_CASES
    }
    record |= {f"each {code} on {form}": each_change(*theirs, code, form) for code, form in POLICY_CASES}
    record["Pillow"] = PIL.__version__.split(".")[0]
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
