"""A character language model: truncated backpropagation through time, clipping and sampling."""

import torch
from torch import nn
from torch.nn.utils import clip_grad_norm_

torch.manual_seed(6)
text = "the rate was too high so the loss went up, the rate was too low so the loss sat still. " * 8
alphabet = sorted(set(text))
ids = torch.LongTensor([alphabet.index(letter) for letter in text])
streams = ids[: len(ids) // 4 * 4].view(4, -1).t().contiguous()


class LanguageModel(nn.Module):
    def __init__(self, width=24):
        super().__init__()
        self.embed = nn.Embedding(len(alphabet), width)
        self.lstm = nn.LSTM(width, width, num_layers=2, dropout=0.1)
        self.decode = nn.Linear(width, len(alphabet))
        self.decode.weight = self.embed.weight
        nn.init.uniform_(self.embed.weight, -0.5, 0.5)

    def start(self, batch):
        weight = next(self.parameters())
        return weight.new_zeros(2, batch, 24), weight.new_zeros(2, batch, 24)

    def forward(self, letters, state):
        output, state = self.lstm(self.embed(letters), state)
        return self.decode(output).flatten(0, 1), state


model = LanguageModel()
print(model, [name for name, _ in model.named_parameters()])
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(3):
    state = model.start(4)
    for start in range(0, len(streams) - 17, 16):
        logits, state = model(streams[start : start + 16], tuple(part.detach() for part in state))
        loss = nn.CrossEntropyLoss()(logits, streams[start + 1 : start + 17].reshape(-1))
        model.zero_grad()
        loss.backward()
        norm = clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
    print(f"epoch {epoch} perplexity {loss.exp():.3f} gradient norm {norm:.3f}")

model.eval()
letter, state, written = torch.zeros(1, 1, dtype=torch.long), model.start(1), ""
with torch.no_grad():
    for _ in range(40):
        logits, state = model(letter, state)
        choice = torch.multinomial(logits.squeeze().div(0.7).exp(), 1)[0]
        letter.fill_(choice)
        written += alphabet[choice]
print(written)
