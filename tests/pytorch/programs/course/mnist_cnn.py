"""A convolutional classifier: loaders, dropout, a schedule, evaluation and a checkpoint."""

import io

import torch
import torch.backends.cudnn as cudnn
import torch.nn as nn
import torch.nn.functional as F
from figures import Figures
from torch.optim.lr_scheduler import StepLR
from torch.utils.data import DataLoader, random_split

torch.manual_seed(2)
torch.cuda.manual_seed_all(2)
cudnn.deterministic = True
device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = nn.Sequential(nn.Conv2d(1, 4, 5), nn.ReLU(inplace=True), nn.MaxPool2d(2))
        self.conv = nn.Conv2d(4, 8, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(8)
        self.drop = nn.Dropout2d(0.1)
        self.head = nn.Linear(8 * 6 * 6, 10)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.drop(self.norm(self.conv(self.block(x))))), 2)
        x = F.dropout(x.view(x.size(0), -1), 0.2, training=self.training)
        return F.log_softmax(self.head(x), dim=1)


@torch.no_grad()
def evaluate(model, loader):
    model.eval()
    loss = correct = 0
    for images, labels in loader:
        output = model(images.to(device))
        loss += F.nll_loss(output, labels, reduction="sum").item()
        _, predicted = torch.max(output.data, 1)
        correct += predicted.eq(labels.view_as(predicted)).sum().item()
    return loss / len(loader.dataset), correct


train_set, test_set = random_split(Figures(200, lambda image: (image - 0.15) / 0.1), [160, 40])
train_loader = DataLoader(train_set, batch_size=32, shuffle=True, num_workers=0, pin_memory=False)
test_loader = DataLoader(test_set, batch_size=25)
model = Net().to(device)
print(model, sum(p.numel() for p in model.parameters() if p.requires_grad))
optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9, weight_decay=1e-4)
scheduler = StepLR(optimizer, step_size=1, gamma=0.7)
for epoch in range(1, 4):
    model.train()
    for images, labels in train_loader:
        optimizer.zero_grad()
        loss = F.nll_loss(model(images.to(device)), labels.to(device))
        loss.backward()
        optimizer.step()
    scheduler.step()
    print(f"epoch {epoch} loss {loss.item():.4f}", scheduler.get_last_lr(), evaluate(model, test_loader))

file = io.BytesIO()
torch.save({"epoch": epoch, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, file)
file.seek(0)
restored = Net()
print(restored.load_state_dict(torch.load(file, map_location=device)["model"]))
print(list(restored.state_dict()), evaluate(restored, test_loader))
