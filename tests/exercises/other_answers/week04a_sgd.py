def step(self):
    for p in self.params:
        if p.grad is not None:
            p.data *= 1 - self.lr * self.weight_decay
            p.data -= self.lr * p.grad.data


SGD.step = step
