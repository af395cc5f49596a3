"""The parts of a transfer learning job: ResNet-18, its checkpoints, and a folder of photographs. Needs torchvision."""

import importlib
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from steps import labels, normal


def _vision(torch):
    return importlib.import_module(
        "tinygrad_edu.vision" if torch.__name__ == "tinygrad_edu" else "torchvision"
    )


def _fine_tune(batch, side, frozen, torch):
    model = _vision(torch).models.resnet18().requires_grad_(not frozen)
    model.fc = torch.nn.Linear(512, 10)
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], 1e-4, momentum=0.9)
    x, y = normal(torch, batch, 3, side, side), labels(torch, 10, batch)

    def step():
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def _predict(batch, torch):
    model, x = _vision(torch).models.resnet18().eval(), normal(torch, batch, 3, 224, 224)
    return torch.no_grad()(lambda: model(x).std().item())


def _checkpoint(action, large, torch):
    model = _vision(torch).models.resnet18() if large else torch.nn.LSTM(16, 32, 2)
    state, folder = model.state_dict(), tempfile.TemporaryDirectory()
    torch.save(state, Path(folder.name, "weights.pt"))
    if action == "save":
        return lambda: torch.save(state, Path(folder.name, "weights.pt"))
    return lambda: len(torch.load(Path(folder.name, "weights.pt")))


def _folder(count, side, crop, workers, torch):
    vision, folder, rng = _vision(torch), tempfile.TemporaryDirectory(), np.random.default_rng(0)
    for number in range(count):
        path = Path(folder.name, f"class {number % 4}", f"{number}.jpg")
        path.parent.mkdir(exist_ok=True)
        blotches = importlib.import_module("PIL.Image").fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8))
        blotches.resize((side * 4 // 3, side)).save(path)
    recipe = f"RandomResizedCrop({crop}), RandomHorizontalFlip(), ToTensor(), Normalize([0.5] * 3, [0.2] * 3)"
    images = vision.datasets.ImageFolder(folder.name, eval(f"Compose([{recipe}])", vars(vision.transforms)))
    images.keep_alive = folder
    context = "fork" if workers else None  # the default on Linux, but not in this spawned process
    loader = torch.utils.data.DataLoader(
        images, 32, True, num_workers=workers, multiprocessing_context=context
    )
    return lambda: sum(x[0].mean().item() for x, _ in loader)


WORKLOADS = {
    **{
        f"ResNet-18, {part}, {batch} x {side} pixels": partial(_fine_tune, batch, side, part == "last layer")
        for part in ("all layers", "last layer")
        for batch, side in ((4, 224), (32, 32))
    },
    **{f"ResNet-18, predict {batch} x 224 pixels": partial(_predict, batch) for batch in (1, 8)},
    **{
        f"{action} a checkpoint, {size}": partial(_checkpoint, action, size == "47 MB")
        for action in ("save", "load")
        for size in ("60 kB", "47 MB")
    },
    **{
        f"image folder, {count:,} x {side} pixels, {workers} workers": partial(
            _folder, count, side, crop, workers
        )
        for count, side, crop in ((256, 375, 224), (2000, 48, 32))
        for workers in (0, 2)
    },
}
