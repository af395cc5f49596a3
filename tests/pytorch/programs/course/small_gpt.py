"""A small GPT: causal attention written out and built in, tied weights, AdamW groups and top-k sampling."""

import math

import torch
import torch.nn as nn
from torch.nn import functional as F

torch.manual_seed(7)
torch.set_float32_matmul_precision("high")
text = " ".join(f"{a}+{b}={a + b};" for a in range(10) for b in range(10))
alphabet = sorted(set(text))
data = torch.tensor([alphabet.index(letter) for letter in text], dtype=torch.long)
CONTEXT, WIDTH, HEADS = 12, 16, 2


class Block(nn.Module):
    def __init__(self, built_in):
        super().__init__()
        self.built_in = built_in
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.project = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 32), nn.GELU(), nn.Linear(32, WIDTH), nn.Dropout(0.1))
        self.register_buffer("past", torch.tril(torch.ones(CONTEXT, CONTEXT)))

    def forward(self, x):
        B, T, C = x.size()
        q, k, v = (
            part.view(B, T, HEADS, -1).transpose(1, 2) for part in self.qkv(self.norm1(x)).split(C, dim=2)
        )
        if self.built_in:
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            scores = q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))
            mixed = F.softmax(scores.masked_fill(self.past[:T, :T] == 0, float("-inf")), dim=-1) @ v
        x = x + self.project(mixed.transpose(1, 2).contiguous().view(B, T, C))
        return x + self.mlp(self.norm2(x))


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tables = nn.ModuleDict({"token": nn.Embedding(len(alphabet), WIDTH)})
        self.position = nn.Parameter(0.02 * torch.randn(1, CONTEXT, WIDTH))
        self.blocks = nn.ModuleList([Block(False), Block(True)])
        self.head = nn.Linear(WIDTH, len(alphabet), bias=False)
        self.tables.token.weight = self.head.weight

    def forward(self, tokens):
        x = self.tables.token(tokens) + self.position[:, : tokens.shape[1]]
        for block in self.blocks:
            x = block(x)
        return self.head(x)


model = GPT()
groups = [
    {"params": [p for p in model.parameters() if p.dim() >= 2], "weight_decay": 0.1},
    {"params": [p for p in model.parameters() if p.dim() < 2], "weight_decay": 0.0},
]
optimizer = torch.optim.AdamW(groups, lr=0.01, betas=(0.9, 0.95))
scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=20)
for step in range(20):
    for _ in range(2):  # gradient accumulation
        starts = torch.randint(len(data) - CONTEXT, (4,))
        x = torch.stack([data[i : i + CONTEXT] for i in starts])
        y = torch.stack([data[i + 1 : i + CONTEXT + 1] for i in starts])
        loss = F.cross_entropy(model(x).view(-1, len(alphabet)), y.view(-1), ignore_index=-1)
        (loss / 2).backward()
    optimizer.step()
    optimizer.zero_grad(set_to_none=True)
    scheduler.step()
    if step % 5 == 4:
        print(f"step {step}: loss {loss.item():.4f}")

model.eval()
tokens = data[None, :3]
for _ in range(24):
    logits = model(tokens[:, -CONTEXT:])[:, -1, :].detach()
    logits[logits < torch.topk(logits, 4).values[:, [-1]]] = -float("inf")
    tokens = torch.cat((tokens, torch.multinomial(logits.softmax(-1), num_samples=1)), dim=1)
print([alphabet[i] for i in tokens[0].tolist()])
