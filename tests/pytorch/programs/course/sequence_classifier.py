"""Sequences of different lengths, classified by a bidirectional GRU, a 1-D CNN and a Transformer encoder."""

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data.dataloader import DataLoader

torch.manual_seed(11)
sequences = [torch.randint(1, 9, (int(length),)) for length in torch.randint(3, 9, (48,))]
examples = [(sequence, float(sequence.float().mean() > 4.5)) for sequence in sequences]


def collate(batch):
    tokens, labels = zip(*batch, strict=True)
    return pad_sequence(tokens, batch_first=True), torch.tensor(labels)


class Classifier(nn.Module):
    def __init__(self, reader):
        super().__init__()
        self.embed, self.reader, self.out = nn.Embedding(9, 8, padding_idx=0), reader, nn.Linear(8, 1)

    def forward(self, tokens):
        x = self.embed(tokens)
        if isinstance(self.reader, nn.GRU):
            _, last = self.reader(x)
            summary = torch.cat((last[-2], last[-1]), dim=1)
        elif isinstance(self.reader, nn.Conv1d):
            summary = self.reader(x.permute(0, 2, 1)).relu().amax(2)
        else:
            summary = self.reader(x, src_key_padding_mask=tokens == 0)[:, 0]
        return self.out(summary).squeeze(1)


for reader in (
    nn.GRU(8, 4, batch_first=True, bidirectional=True),
    nn.Conv1d(8, 8, 3, padding="same"),
    nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, dropout=0.1, batch_first=True), num_layers=2),
):
    model = Classifier(reader)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, nesterov=True)
    for _ in range(2):
        total = 0.0
        for tokens, labels in DataLoader(examples, batch_size=16, shuffle=True, collate_fn=collate):
            loss = nn.BCEWithLogitsLoss()(model(tokens), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()
        print(type(reader).__name__, f"{total:.4f}")
