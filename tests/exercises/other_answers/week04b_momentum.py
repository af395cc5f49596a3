def step(self):
    kept = vars(self).setdefault("kept", {})
    for p in self.params:
        if p.grad is not None:
            kept[p] = self.momentum * kept.get(p, 0) + p.grad
            with torch.no_grad():
                p -= self.lr * (p.grad + self.momentum * kept[p]) if self.nesterov else self.lr * kept[p]


Momentum.step = step
