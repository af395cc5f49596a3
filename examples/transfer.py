"""Transfer learning: teach a ResNet-18 that knows ImageNet to tell your own classes apart.

Run it: python examples/transfer.py FOLDER

FOLDER has a subfolder of images for each class, such as cats/ and dogs/. A few dozen of each are enough. This needs
Pillow, and downloads 45 MB of weights the first time.
"""

import argparse
from pathlib import Path

from tqdm import tqdm

import tinygrad_edu as torch
from tinygrad_edu import nn, optim
from tinygrad_edu.errors import InputError
from tinygrad_edu.utils.data import DataLoader, Subset
from tinygrad_edu.vision import datasets, models, transforms

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder", type=Path)
parser.add_argument("--epochs", type=int, default=2, help="passes in each of the two stages (default: 2)")
parser.add_argument(
    "--size", type=int, default=224, help="pixels a side; half is 4 times as fast (default: 224)"
)
parser.add_argument(
    "--weights", type=Path, help="a .pth or .safetensors file to use in place of the download"
)
parser.add_argument("--out", type=Path, default="transfer.pt", help="the result (default: transfer.pt)")
args = parser.parse_args()
if args.out.exists() or not args.out.parent.is_dir():
    parser.error(f"{args.out} exists already, or its folder does not. Choose another --out.")
torch.manual_seed(0)

# The network must see images as it did on ImageNet. For training they are also cropped at random.
imagenet = models.ResNet18_Weights.DEFAULT
prepare = imagenet.transforms(crop_size=args.size, resize_size=args.size * 256 // 224)
augment = transforms.Compose(
    [
        transforms.RandomResizedCrop(args.size, scale=(0.5, 1)),
        transforms.ToTensor(),
        transforms.Normalize(prepare.mean, prepare.std),
    ]
)
try:
    images = datasets.ImageFolder(args.folder, augment)
    model = models.resnet18()
    model.load_state_dict(torch.load(args.weights) if args.weights else imagenet.get_state_dict())
except (OSError, InputError) as error:
    parser.error(str(error))
if len(images) < 10 or len(images.classes) < 2:
    parser.error(f"{args.folder} needs at least 10 images, in at least 2 subfolders")

# Every fifth image is held out. They are sorted by class, so each class gives its share.
training = Subset(images, [i for i in range(len(images)) if i % 5])
held_out = Subset(datasets.ImageFolder(args.folder, prepare), range(0, len(images), 5))
batches = DataLoader(training, batch_size=16, shuffle=True, num_workers=2)


@torch.no_grad()
def accuracy() -> float:
    right = sum((model(x).argmax(1) == y).sum().item() for x, y in DataLoader(held_out, 16, num_workers=2))
    return right / len(held_out)


def train(stage: str, learner: nn.Module, lr: float) -> None:
    """Train one part of the model. The rest stays frozen."""
    model.requires_grad_(False)
    learner.requires_grad_(True)
    optimizer = optim.Adam(learner.parameters(), lr)
    for epoch in range(1, args.epochs + 1):
        for x, y in tqdm(batches, leave=False):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
        print(f"{stage}, epoch {epoch}: accuracy {accuracy():.3f} on {len(held_out)} held-out images")


# The last layer, which knows ImageNet's 1,000 classes, gives way to a new one. That learns first, so that its
# large early errors do not spoil the other layers. Then all of them are adjusted, gently.
model.fc = nn.Linear(model.fc.in_features, len(images.classes))
model.eval()  # batch norm keeps ImageNet's statistics, which small batches would only disturb
train("last layer", model.fc, lr=3e-3)
train("all layers", model, lr=2e-5)

torch.save({"model": model.state_dict(), "classes": images.classes, "size": args.size}, args.out)
print(f"saved in {args.out}")
