def unroll(cell, xs, h=None):
    h = torch.zeros((xs.shape[1], cell.hidden_size)) if h is None else h
    return torch.stack([h := cell(x, h=h) for x in xs], dim=0)
