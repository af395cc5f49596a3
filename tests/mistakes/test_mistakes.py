"""Each mistake warns once, at the line marked `# here`. Correct programs that look similar stay quiet."""

import linecache
import warnings

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F

MISTAKES, CORRECT = [], []


def mistake(*phrases):
    return lambda program: MISTAKES.append(pytest.param(program, phrases, id=program.__name__))


def correct(program):
    CORRECT.append(program)


def train(model, loss_of, steps=4, optimizer=None):
    optimizer = optimizer or optim.SGD(model.parameters(), 0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        loss_of(model(tg.randn(6, 3))).backward()
        optimizer.step()  # here


LABELS, TARGET = tg.tensor([0, 1, 0, 1, 1, 0]), tg.linspace(0, 1, 6)


@mistake("zero_grad")
def forgotten_zero_grad():
    model = nn.Linear(3, 1)
    optimizer = optim.Adam(model.parameters())
    for _ in range(4):
        model(tg.randn(6, 3)).sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.01)
        optimizer.step()  # here


@mistake("zero_grad")
def forgotten_zero_grad_with_a_users_optimizer():
    class Descent(optim.Optimizer):
        def step(self):
            for parameter in self.param_groups[0]["params"]:
                parameter.data -= 0.01 * parameter.grad

    model = nn.Linear(3, 1)
    optimizer = Descent(model.parameters(), {})
    for _ in range(3):
        model(tg.randn(6, 3)).sum().backward()
        optimizer.step()  # here


@mistake("softmax", "twice")
def softmax_before_cross_entropy():
    train(nn.Sequential(nn.Linear(3, 2), nn.Softmax(1)), lambda p: nn.CrossEntropyLoss()(p, LABELS))  # here


@mistake("sigmoid", "BCELoss")
def sigmoid_before_logit_loss():
    loss = nn.BCEWithLogitsLoss()
    train(nn.Linear(3, 1), lambda z: loss(z.sigmoid().squeeze(), TARGET))  # here


@mistake("log_softmax")
def softmax_into_nll():
    train(nn.Linear(3, 2), lambda z: F.nll_loss(z.softmax(1), LABELS))  # here


@mistake("[6, 1] and [6]")
def column_in_mse():
    train(nn.Linear(3, 1), lambda out: F.mse_loss(out, TARGET))  # here


@mistake("[6, 1] and [6]")
def column_in_hand_written_loss():
    train(nn.Linear(3, 1), lambda out: ((out - TARGET) ** 2).mean())  # here


@mistake("[6] and [6, 1]")
def column_in_hand_written_absolute_error():
    train(nn.Linear(3, 1), lambda out: (TARGET - out.tanh()).abs().sum() / 6)  # here


@mistake("[6] and [6, 1]")
def column_target_in_hand_written_loss():
    train(nn.Linear(3, 1), lambda out: (out.squeeze() - TARGET.view(-1, 1)).pow(2).mean())  # here


@mistake("[6] and [6, 1]")
def column_in_hand_written_cross_entropy():
    def loss(out):
        p = out.sigmoid()
        return -(TARGET * p.log() + (1 - TARGET) * (1 - p).log()).mean()  # here

    train(nn.Linear(3, 1), loss)


class Hiding(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = []  # here
        self.hidden.append(nn.Linear(3, 3))
        self.head = nn.Linear(3, 1)

    def forward(self, x):
        return self.head(self.hidden[0](x))


@mistake("Hiding.hidden", "nn.ModuleList")
def layers_in_a_list():
    train(Hiding(), tg.sum)


@mistake("Hiding.hidden")
def layers_in_a_list_with_forward_called_by_name():
    model = Hiding()
    train(model.forward, tg.sum, optimizer=optim.SGD(model.parameters(), 0.01))


@mistake("Hiding.hidden")
def layers_in_a_list_updated_by_hand():
    model = Hiding()
    for _ in range(3):
        model(tg.randn(2, 3)).sum().backward()
        for parameter in model.parameters():
            parameter.data -= 0.1 * parameter.grad


@mistake("None of this optimizer's parameters")
def optimizer_of_another_model():
    train(nn.Linear(3, 1), tg.sum, optimizer=optim.SGD(nn.Linear(3, 1).parameters(), 0.1))


@mistake("None of this optimizer's parameters")
def zero_grad_between_backward_and_step():
    model = nn.Linear(3, 1)
    optimizer = optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        model(tg.randn(2, 3)).sum().backward()
        optimizer.zero_grad()
        optimizer.step()  # here


@mistake("Log gave nan for -")
def log_of_a_negative():
    def loss(out):
        logs = (out - 10).log()  # here
        return (logs * 2).mean()

    train(nn.Linear(3, 1), loss)


@mistake("derivative of Sqrt", "out = 0")
def root_of_a_square_at_zero():
    x = tg.tensor([0.0, 1.0], requires_grad=True)
    squares = x * x
    roots = squares.sqrt()  # here
    roots.sum().backward()


@mistake("Exp gave inf for 200")
def overflow_behind_a_harmless_mask():
    x = tg.tensor([[1.0, 2.0]], requires_grad=True)
    weights = (x + tg.tensor([1.0, 0.0]).log()).softmax(1)
    huge = (weights * 200).exp()  # here
    (huge / huge.sum()).sum().backward()


@mistake("Div gave nan for 0 and 0")
def constant_column_in_the_data():
    raw = tg.ones(4, 3)
    x = (raw - raw.mean(0)) / raw.std(0)  # here
    nn.Linear(3, 1)(x).sum().backward()


@mistake("Linear", "in its data")
def missing_value_in_the_data():
    out = nn.Linear(2, 1)(tg.tensor([[1.0, float("nan")]]))  # here
    out.relu().sum().backward()


@mistake("Sqrt gave nan for -1", "masking")
def masked_after_the_fact():
    x = tg.tensor([-1.0, 1.0], requires_grad=True)
    roots = x.sqrt()  # here
    tg.where(x > 0, roots, 0).sum().backward()


@correct
def accumulation_and_every_way_to_reset():
    model = nn.Linear(3, 1)
    optimizer = optim.SGD(model.parameters(), 0.01)
    resets = [
        optimizer.zero_grad,
        lambda: model.zero_grad(set_to_none=False),
        lambda: [p.grad.data.zero_() for p in model.parameters()],
        lambda: [p.grad.numpy().fill(0) for p in model.parameters()],
        lambda: [setattr(p.grad, "data", tg.zeros_like(p)) for p in model.parameters()],
    ]
    for reset in resets * 2:
        for _ in range(3):
            model(tg.randn(2, 3)).sum().backward()
        optimizer.step()
        reset()


@correct
def gan_loop():
    generator, critic = nn.Linear(3, 3), nn.Linear(3, 1)
    for_generator, for_critic = optim.Adam(generator.parameters()), optim.Adam(critic.parameters())
    for step in range(6):
        fake = generator(tg.randn(4, 3))
        critic.zero_grad(set_to_none=step < 3)
        critic(fake.detach()).mean().backward()
        (-critic(tg.randn(4, 3)).mean()).backward()
        for_critic.step()
        generator.zero_grad()
        (-critic(fake).mean()).backward()
        for_generator.step()


@correct
def frozen_and_idle_optimizers():
    model = nn.Sequential(nn.Linear(3, 3).requires_grad_(False), nn.Linear(3, 1))
    frozen, optimizer = optim.SGD(model[0].parameters(), 0.1), optim.SGD(model[1].parameters(), 0.1)
    optimizer.step()  # before any backward pass, as when plotting a schedule
    for _ in range(30):
        train(model, tg.sum, 1, optimizer)
        frozen.step()


@correct
def listed_layers_that_are_trained_or_frozen():
    registered, passed, frozen = Hiding(), Hiding(), Hiding()
    registered.also = nn.Sequential(*registered.hidden)
    frozen.hidden[0].requires_grad_(False)
    train(registered, tg.sum)
    train(frozen, tg.sum)
    train(passed, tg.sum, optimizer=optim.SGD([*passed.parameters(), *passed.hidden[0].parameters()], 0.1))


@correct
def attention_masks():
    future = tg.ones(6, 6).triu(1).bool()
    train(nn.Linear(3, 6), lambda scores: scores.masked_fill(future, -tg.inf).softmax(1).pow(2).sum())
    train(nn.Linear(3, 6), lambda scores: F.cross_entropy(scores + (~future).float().log(), tg.arange(6)))


@correct
def pairwise_work():
    train(nn.Linear(3, 1), lambda out: (out[:, 0][:, None] - TARGET).pow(2).mean())
    train(nn.Linear(3, 1), lambda out: (out - out.squeeze()).abs().mean())
    train(nn.Linear(3, 1), lambda out: (out - out.T).pow(2).mean())
    train(nn.Linear(3, 1), lambda out: (-((out - TARGET) ** 2)).exp().mean())
    train(nn.Linear(3, 1), lambda out: (out - TARGET).abs().min(1).values.mean())
    train(nn.Linear(3, 2), lambda z: ((z * z).sum(1, keepdim=True) - 2 * z @ z.T + (z * z).sum(1)).mean())


@correct
def broadcasting_on_purpose():
    column, row = tg.randn(6, 1, requires_grad=True), tg.randn(6, requires_grad=True)
    (column * row).sum().backward()
    (column * TARGET).sum().backward()
    (column - TARGET).sum().backward()
    (column - row).pow(2).mean().backward()
    (TARGET[:, None] - row).pow(2).mean().backward()
    (column * row - tg.eye(6)).pow(2).mean().backward()
    train(nn.Linear(3, 1), lambda out: ((out - TARGET) ** 2 * tg.eye(6)).sum())


@correct
def activations_in_their_right_places():
    train(nn.Linear(3, 2), lambda z: F.cross_entropy(z.log_softmax(1), LABELS))
    train(nn.Linear(3, 2), lambda z: F.nll_loss(z.softmax(1).log(), LABELS))
    train(nn.Linear(3, 2), lambda z: F.cross_entropy(z, z.softmax(1)))
    train(nn.Linear(3, 1), lambda z: F.binary_cross_entropy(z.sigmoid().squeeze(), TARGET))


def warnings_from(program):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        program()
    return caught


@pytest.mark.parametrize(("program", "phrases"), MISTAKES)
def test_mistake(program, phrases):
    (warning,) = warnings_from(program)
    assert warning.category is tg.MistakeWarning
    assert warning.filename == __file__
    assert linecache.getline(__file__, warning.lineno).endswith("# here\n")
    for phrase in phrases:
        assert phrase in str(warning.message)


@pytest.mark.parametrize("program", CORRECT)
def test_no_false_alarm(program):
    assert [str(warning.message) for warning in warnings_from(program)] == []


def test_filters_can_make_it_an_error_or_silence_it_and_the_numbers_stand():
    def gradient():
        x = tg.tensor([0.0, 4.0], requires_grad=True)
        x.sqrt().sum().backward()
        return x.grad.tolist()

    with pytest.raises(tg.MistakeWarning):
        gradient()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tg.MistakeWarning)
        assert gradient() == [tg.inf, 0.25]


def test_detect_anomaly_makes_it_an_error():
    with pytest.raises(RuntimeError, match="Log gave nan"), tg.autograd.detect_anomaly():
        tg.tensor(-1.0, requires_grad=True).log().backward()
