def integer_linear(x, scale, zero, weight, scales, bias):
    sums = x.long() @ weight.long().t() - zero * weight.long().sum(1)
    return sums.float() * (scale * scales.flatten()) + bias


class StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(ctx, weight, bits):
        whole, scales = quantise_rows(weight, bits)
        return whole.float() * scales

    @staticmethod
    def backward(ctx, grad):
        return grad, None


def rounded(weight, bits):
    return StraightThrough.apply(weight, bits)


def to_two_bits(model, x, y):
    class Rounding(nn.Module):
        def forward(self, weight):
            return rounded(weight, 2)

    for layer in model[::2]:
        nn.utils.parametrize.register_parametrization(layer, "weight", Rounding())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.001)
    for _ in range(20):
        for rows in torch.randperm(len(x)).split(64):
            optimizer.zero_grad()
            F.cross_entropy(model(x[rows]), y[rows]).backward()
            optimizer.step()
    for layer in model[::2]:
        nn.utils.parametrize.remove_parametrizations(layer, "weight")
