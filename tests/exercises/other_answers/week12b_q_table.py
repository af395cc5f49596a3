import random


def discounted_returns(rewards, gamma):
    returns = np.array(rewards)
    for t in range(len(returns) - 2, -1, -1):
        returns[t] += gamma * returns[t + 1]
    return returns


def epsilon_greedy(values, epsilon):
    greedy = random.random() >= epsilon
    return random.choice([at for at, value in enumerate(values) if value == max(values) or not greedy])


def update(q, step, lr, gamma):
    s, a, r, after, over = step
    q[s][a] = (1 - lr) * q[s][a] + lr * (r + gamma * max(q[after]) * (1 - over))


def train(env, states):
    q = np.ones((states, 4)) * 20
    while env.steps + 60 <= 10_000:
        run_episode(env, q, 0.05, 0.9, 0.9)
    return q
