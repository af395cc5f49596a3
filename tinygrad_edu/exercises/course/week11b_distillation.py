"""Distillation.

A small network, the student, is trained to give the answers of a large one, the teacher. Both sets of logits are
divided by a temperature T before the softmax, which brings out what the teacher thinks of the wrong classes. With p
the teacher's probabilities and q the student's, an example's soft loss is

    T ** 2 * sum over the classes of p * (log p - log q)

The sum is the Kullback-Leibler divergence, which is 0 when the two agree. Its gradient shrinks about as 1 / T ** 2,
so the factor in front lets you change T without changing the learning rate.

The teacher needs no label, and will answer for any input at all. So the student can learn from unlabelled data, and
even from inputs that you make up.
"""

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn
from tinygrad_edu.nn import functional as F


def soft_targets(teachers: list[nn.Module], x: Tensor, temperature: float) -> Tensor:
    """p: the mean of several teachers' probabilities. They may arrive in either mode, and are not to learn."""
    # BEGIN SOLUTION
    with torch.no_grad():
        opinions = [(teacher.eval()(x) / temperature).softmax(dim=1) for teacher in teachers]
    return torch.stack(opinions).mean(dim=0)
    # END SOLUTION


def soft_loss(logits: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """The mean of the examples' soft losses, for the student's logits. Where p is 0, its term is 0."""
    # BEGIN SOLUTION
    log_q = (logits / temperature).log_softmax(dim=1)
    terms = targets * (targets.clamp(min=1e-30).log() - log_q)
    return temperature**2 * terms.sum(dim=1).mean()
    # END SOLUTION


def combined_loss(logits: Tensor, targets: Tensor, y: Tensor, temperature: float, trust: float) -> Tensor:
    """trust * the soft loss + (1 - trust) * the ordinary mean cross-entropy of those examples that have labels.

    y is -1 for an example with no label. If none has one, the cross-entropy counts as 0.
    """
    # BEGIN SOLUTION
    known = y >= 0
    hard = F.cross_entropy(logits[known], y[known]) if known.any() else 0
    return trust * soft_loss(logits, targets, temperature) + (1 - trust) * hard
    # END SOLUTION


def blends(x: Tensor, count: int) -> Tensor:
    """`count` made-up rows, each share * a + (1 - share) * b, for its own two random rows of x and uniform share."""
    # BEGIN SOLUTION
    a, b = x[torch.randint(len(x), (2, count))]
    share = torch.rand(count, 1)
    return share * a + (1 - share) * b
    # END SOLUTION


def distil(teacher: nn.Module, x: Tensor) -> nn.Module:
    """The teacher has 26,122 parameters. x is just 30 digits, as rows of 64 pixels, and you have no labels.

    Return a student with at most 1,600 parameters that gets 92% of new digits right.
    """
    # BEGIN SOLUTION
    model, steps = nn.Sequential(nn.Linear(64, 20), nn.ReLU(), nn.Linear(20, 10)), 1000
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.03, total_steps=steps)
    for _ in range(steps):
        made_up = blends(x, 64) + 0.2 * torch.randn(64, 64)
        optimizer.zero_grad()
        soft_loss(model(made_up), soft_targets([teacher], made_up, 4), 4).backward()
        optimizer.step()
        schedule.step()
    return model
    # END SOLUTION


if __name__ == "__main__":
    from tinygrad_edu.exercises import material, specimens

    x, y, x_val, y_val, _, _ = map(torch.tensor, material.digits())
    teacher = specimens.trained_mlp()
    alone = nn.Sequential(nn.Linear(64, 20), nn.ReLU(), nn.Linear(20, 10))
    models = {
        "the teacher": teacher,
        "a small network, from 30 true labels": specimens.train_classifier(alone, x[:30], y[:30], steps=300),
        "your student, from none": distil(teacher, x[:30]).eval(),
    }
    for name, model in models.items():
        print(f"{name}: {specimens.accuracy(model, x_val, y_val):.1%}")


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors
from tinygrad_edu.exercises import expect_close, material, run_on_copies, specimens

OFF_LIMITS = ["tinygrad_edu.zoo"]
SLOW = {"check_a_student_at_92_percent": 120}
POINTS = {
    "check_soft_targets": 3,
    "check_the_soft_loss": 3,
    "check_certain_answers": 2,
    "check_the_combined_loss": 3,
    "check_blends": 2,
    "check_a_student_at_92_percent": 7,
}


def _soft_loss(logits, targets, temperature):
    return temperature**2 * F.kl_div(F.log_softmax(logits / temperature, 1), targets, reduction="batchmean")


def check_soft_targets(student):
    """In eval mode and under no_grad, take each teacher's softmax of logits / T along dim 1. Then average."""
    teachers, x = [nn.Sequential(nn.Linear(3, 4), nn.Dropout(0.5)) for _ in range(2)], 5 * torch.randn(5, 3)
    one, other = ((teacher[0](x) / 3).softmax(1) for teacher in teachers)
    got = student.soft_targets(teachers[:1], x, 3.0)
    assert torch.equal(got, student.soft_targets(teachers[:1], x, 3.0)), (
        "the same inputs get different targets each time"
    )
    expect_close("with one teacher, the target", got, one, 1e-5)
    assert not got.requires_grad, "gradients would flow into the teacher"
    expect_close(
        "with two teachers, the target", student.soft_targets(teachers, x, 3.0), (one + other) / 2, 1e-5
    )


def check_the_soft_loss(student):
    """The targets are softened already. Sum over the classes, average over the batch, and multiply by T ** 2."""
    logits, targets = torch.randn(5, 4, requires_grad=True), torch.randn(5, 4).softmax(1)
    got = student.soft_loss(logits, targets, 3.0)
    expect_close("at a temperature of 3, the soft loss", got, _soft_loss(logits, targets, 3.0), 1e-4)
    assert got.requires_grad, "the loss has been cut off from the student's logits"


def check_certain_answers(student):
    """Use log_softmax for log q. For log p, clamp p to a tiny positive number first, or use F.kl_div."""
    certain = torch.tensor([[1.0, 0]])
    got = student.soft_loss(torch.zeros(1, 2), certain, 1.0)
    expect_close("for the targets [1, 0] and equal logits, the soft loss", got, 0.693147, 1e-4)
    got = student.soft_loss(torch.tensor([[0.0, 300]]), certain, 1.0)
    expect_close("for a student that is wrong by a logit of 300, the soft loss", got, 300, 1e-4)


def check_the_combined_loss(student):
    """Pick the labelled rows with the mask y >= 0. The cross-entropy has no temperature."""
    logits, targets, y = torch.randn(4, 3), torch.randn(4, 3).softmax(1), torch.tensor([2, -1, 0, -1])
    soft, hard = _soft_loss(logits, targets, 3.0), F.cross_entropy(logits, y, ignore_index=-1)
    got = run_on_copies(student.combined_loss, logits, targets, y, 3.0, 0.8)
    expect_close("with the labels [2, -1, 0, -1], the loss", got, 0.8 * soft + 0.2 * hard, 1e-4)
    got = student.combined_loss(logits, targets, torch.full((4,), -1), 3.0, 0.8)
    expect_close("with no labels, the loss", got, 0.8 * soft, 1e-4)


def check_blends(student):
    """Draw two lists of `count` row numbers, and shares of shape (count, 1)."""
    got = run_on_copies(student.blends, torch.eye(6), 500)
    assert got.shape == (500, 6), f"500 blends of rows of 6 have shape {tuple(got.shape)}"
    assert got.min() >= 0 and (got.sum(1) - 1).abs().max() < 1e-4, "some results are no blend of two rows"
    assert len((got > 0).int().unique(dim=0)) >= 15, "some pairs of rows are never blended"
    assert len(got.amax(1).unique()) > 100, "all the blends have the same share"


def check_a_student_at_92_percent(student):
    """Thirty inputs are too few to copy a function from. Ask about fresh blends in each step, and add noise to them."""
    x, _, _, _, x_test, y_test = map(torch.tensor, material.digits())
    model = student.distil(specimens.trained_mlp(), x[:30]).eval()
    size = sum(p.numel() for p in model.parameters())
    assert 0 < size <= 1600, f"the student has {size} parameters"
    score = specimens.accuracy(model, x_test, y_test)
    assert score >= 0.92, f"it gets {score:.1%} of the test digits right"


# MISTAKES
# teacher.eval()(x) => teacher(x)
# The teacher's dropout is still on. Put it in eval mode.

# (teacher.eval()(x) / temperature).softmax(dim=1) => teacher.eval()(x).softmax(dim=1) / temperature
# Divide the logits by the temperature, before the softmax. These rows no longer add up to 1.

# (x) / temperature).softmax => (x) * temperature).softmax
# That makes the teacher more certain. A high temperature should soften: divide by it.

# with torch.no_grad(): => if True:
# The targets play the part of labels. Compute them under torch.no_grad().

# torch.stack(opinions).mean(dim=0) => torch.stack(opinions).log().mean(dim=0).softmax(dim=1)
# That averages the teachers' logits. The task asks for the mean of their probabilities.

# temperature**2 * terms => terms
# The factor T ** 2 is missing.

# terms.sum(dim=1).mean() => terms.mean()
# That averages over the classes too, as F.kl_div does by default. Sum over them: its reduction="batchmean".

# (logits / temperature).log_softmax => logits.log_softmax
# The student's logits are divided by the same temperature as the teacher's.

# (targets.clamp(min=1e-30).log() - log_q) => -log_q
# That is the cross-entropy. It has the same gradient, but is not 0 when the two agree. Include the log p.

# targets * (targets.clamp(min=1e-30).log() - log_q) => log_q.exp() * (log_q - targets.log())
# The divergence is the wrong way round. The teacher's p does the weighting.

# targets.clamp(min=1e-30).log() => targets.log()
# A target of 0 gave 0 * log(0), which is NaN. Clamp p inside the logarithm.

# .log_softmax(dim=1) => .softmax(dim=1).log()
# The softmax rounded to 0, and its log is infinite. log_softmax never does that.

# F.cross_entropy(logits[known], => F.cross_entropy(logits[known] / temperature,
# The true labels are learnt at a temperature of 1, at which the student will be used.

# known = y >= 0 => known = y > 0
# 0 is a class like any other. Only -1 means that there is no label.

# if known.any() else 0 =>
# The mean over no examples is NaN. If none has a label, leave that term out.

# torch.rand(count, 1) => torch.rand(count, x.shape[1])
# Each pixel got a share of its own. A blend has one share, from `rand`, for its whole row.

# torch.rand(count, 1) => torch.rand(1)
# One share serves the whole batch. Draw one for each blend.
