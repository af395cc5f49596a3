Embedding.forward = lambda self, indices: Tensor(np.eye(len(self.weight))[indices.data]) @ self.weight


def examples(text, alphabet, length):
    starts = range(0, len(text) - length, length)
    rows = np.array([[alphabet.find(letter) for letter in text[at : at + length + 1]] for at in starts])
    return rows[:, :-1], rows[:, 1:]


def bigram(inputs, targets, size, smoothing):
    counts = np.bincount((inputs * size + targets).ravel(), minlength=size**2).reshape(size, size)
    return (counts + smoothing) / (counts.sum(1)[:, None] + smoothing * size)
