def record(data, parents, rule):
    out = Tensor(data, recording and any(parent.requires_grad for parent in parents))
    if out.requires_grad:
        out.parents, out.rule = tuple(parents), rule
    return out


def backward(self, gradient=None):
    import heapq

    grads, heap = {id(self): np.ones_like(self.data) if gradient is None else gradient.numpy()}, [(0, self)]
    while heap:
        node = heapq.heappop(heap)[1]
        grad = grads[id(node)]
        if node.rule is None:
            if node.grad is None:
                node.grad = zeros_like(node)
            node.grad.data += grad
            continue
        shares = node.rule(grad)
        for i, parent in enumerate(node.parents):
            if parent.requires_grad:
                if id(parent) not in grads:
                    grads[id(parent)] = np.zeros(parent.shape)
                    heapq.heappush(heap, (-parent.number, parent))
                grads[id(parent)] += shares[i]


Tensor.backward = backward
