def rebuilding_scores(model, x):
    return np.square(model.eval()(torch.from_numpy(x)).detach().numpy() - x).mean(-1)


def choose_threshold(normal_scores, false_alarms):
    return min(score for score in normal_scores if np.mean(normal_scores > score) <= false_alarms)


def auc(scores, is_fault):
    return np.mean([(np.sign(a - b) + 1) / 2 for a in scores[is_fault] for b in scores[~is_fault]])


def build_detector(normal):
    model = nn.Sequential(
        *(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 8)),
        *(nn.Linear(8, 128), nn.ReLU(), nn.Linear(128, 64), nn.Sigmoid()),
    )
    optimizer, known = torch.optim.Adam(model.parameters(), lr=0.005), torch.tensor(normal[:-300])
    for _ in range(1000):
        batch = known[torch.randint(len(known), (64,))]
        optimizer.zero_grad()
        nn.functional.mse_loss(model(batch), batch).backward()
        optimizer.step()
    threshold = choose_threshold(rebuilding_scores(model, normal[-300:]), 0.05)
    return lambda x: rebuilding_scores(model, x) > threshold
