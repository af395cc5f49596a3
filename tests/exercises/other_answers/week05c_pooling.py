def _one_channel_at_a_time(self, x):
    cut = torch.patches(x.reshape(-1, 1, *x.shape[2:]), self.size, self.size, stride=self.stride)
    return cut.reshape(*x.shape[:2], *cut.shape[1:3], -1)


MaxPool2d.forward = lambda self, x: _one_channel_at_a_time(self, x).amax(-1)
AvgPool2d.forward = lambda self, x: _one_channel_at_a_time(self, x).sum(-1) / self.size**2


def receptive_field(layers):
    field = 1
    for size, stride, _ in reversed(layers):
        field = (field - 1) * stride + size
    return field
