def forward(self, rows):
    h, scores = torch.zeros(len(rows), self.cell.hidden_size), []
    for step in range(rows.shape[1]):
        h = self.cell(self.embedding(rows[:, step]), h)
        scores.append(self.head(h))
    return torch.stack(scores, 1)


CharRNN.forward = forward


def sample(model, prompt, count, temperature=1.0):
    model.eval()
    for _ in range(count):
        scores = model(Tensor(np.array(prompt)[None])).data[0, -1]
        prompt = [*prompt, np.argmax(scores / temperature + np.random.gumbel(size=scores.shape))]
    return prompt
