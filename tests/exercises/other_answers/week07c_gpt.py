class GPT(nn.Module):
    def __init__(self, size, context, width=32, heads=4, blocks=1):
        super().__init__()
        self.where, self.what, self.drop = (
            nn.Embedding(context, width),
            nn.Embedding(size, width),
            nn.Dropout(0.05),
        )
        self.layers = nn.Sequential(*(Block(width, heads) for _ in range(blocks)))
        self.out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, size))

    def forward(self, rows):
        x = self.drop(self.what(rows) + self.where.weight[: rows.shape[-1]])
        for block in self.layers:
            x = block(x)
        return self.out(x)
