"""torchinfo, torchviz and torchmetrics, as courses use them."""

import re

import torch
import torchinfo
import torchmetrics
import torchviz
from torch import nn

torch.manual_seed(0)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm, self.head = nn.Embedding(9, 4), nn.LSTM(4, 5), nn.Linear(5, 3)

    def forward(self, words):
        return self.head(self.lstm(self.embedding(words))[0])


cnn = nn.Sequential(
    nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 3)
)
cnn[0].requires_grad_(False)
torchinfo.summary(
    cnn, (2, 1, 8, 8), col_names=["input_size", "output_size", "num_params", "trainable", "mult_adds"]
)
torchinfo.summary(Tagger(), input_data=torch.ones(7, 2, dtype=torch.long), verbose=2)
torchinfo.summary(nn.TransformerEncoderLayer(8, 2, 16))

mlp = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
drawing = torchviz.make_dot(mlp(torch.randn(2, 3)).view(-1), params=dict(mlp.named_parameters()))
print(re.findall(r"label=(\w+|\".*?\")", drawing.source, re.DOTALL), drawing.source.count("->"))
print("result" in torchviz.make_dot(mlp[:2](torch.ones(1, 3)), show_attrs=True, show_saved=True).source)

kinds = ["Accuracy", "Precision", "Recall", "F1Score", "Specificity", "AUROC", "AveragePrecision"]
for task, options in {
    "multiclass": {"num_classes": 3},
    "binary": {},
    "multilabel": {"num_labels": 3},
}.items():
    average = {} if task == "binary" else {"average": "macro"}
    metrics = {kind: getattr(torchmetrics, kind)(task=task, **options, **average) for kind in kinds}
    metrics |= {
        kind: getattr(torchmetrics, kind)(task=task, **options)
        for kind in ("ConfusionMatrix", "MatthewsCorrCoef")
    }
    collection = torchmetrics.MetricCollection(metrics).to("cpu")
    for _ in range(2):
        scores = torch.randn(20, requires_grad=True) if task == "binary" else torch.randn(20, 3)
        target = torch.randint(3, (20,)) if task == "multiclass" else torch.randint(2, scores.shape)
        print(collection(scores, target)["Accuracy"])
    print(collection.compute())
    collection.reset()
print(torchmetrics.functional.accuracy(scores, target[:, 0], "multiclass", num_classes=3, top_k=2))
print(torchmetrics.Accuracy("multiclass", num_classes=3)(scores.argmax(1), target[:, 0]))
print(torchmetrics.MeanSquaredError()(scores, scores * 2), torchmetrics.MeanMetric()(scores))

lazy = nn.Sequential(nn.LazyLinear(4), nn.TransformerEncoderLayer(4, 2, 8))
print(torchinfo.summary(lazy, (100, 30, 20), verbose=0))
