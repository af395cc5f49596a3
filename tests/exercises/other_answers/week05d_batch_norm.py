def forward(self, x):
    x = x.transpose(1, 3)
    mean, variance = self.running_mean, self.running_var
    if self.training:
        rows = x.reshape(-1, x.shape[-1])
        mean = rows.mean(0)
        variance = (rows * rows).mean(0) - mean * mean
        self.running_mean.data += self.momentum * (mean.data - self.running_mean.data)
        self.running_var.data += self.momentum * (rows.data.var(0, ddof=1) - self.running_var.data)
    return ((x - mean) * (variance + self.eps) ** -0.5 * self.weight + self.bias).transpose(1, 3)


BatchNorm2d.forward = forward
