import copy
import io

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import optim

OPTIMIZERS = [
    "SGD(params, 0.1)",
    "SGD(params, 0.1, 0.8, dampening=0.3, weight_decay=0.1)",
    "SGD(params, 0.1, 0.8, nesterov=True, maximize=True)",
    "Adam(params, 0.1, weight_decay=0.1, amsgrad=True)",
    "AdamW(params, 0.1, betas=(0.5, 0.9), eps=0.01)",
    "RMSprop(params, momentum=0.5, centered=True, weight_decay=0.1)",
    "Adagrad(params, 0.1, 0.1, initial_accumulator_value=0.5)",
    "Adadelta(params, weight_decay=0.1)",
]


def trajectory(framework, recipe):
    """Parameters of mixed size, dtype and layout, which miss steps and have their data and state replaced."""
    rng = np.random.default_rng(0)
    arrays = [
        rng.normal(size=shape).astype(dtype)
        for shape, dtype in [((), "f"), ((3, 2), "f"), (4, "d"), (70000, "f"), ((100, 90), "f")]
    ]
    params = [framework.tensor(array) for array in arrays]
    params = [p.requires_grad_() for p in (*params[:-1], params[-1].t())]
    optimizer = eval(f"optim.{recipe}", {"optim": framework.optim, "params": params})
    for step in range(7):
        optimizer.zero_grad()
        sum((p * p.sin()).sum() for i, p in enumerate(params) if (step + i) % 4).backward()
        optimizer.step()
        if step == 2:
            params[1].data = params[1].data * 0.5
        if step == 4:
            optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
        if step == 5 and optimizer.state.get(params[1]):
            name = list(optimizer.state[params[1]])[-1]
            optimizer.state[params[1]][name] = framework.zeros(3, 2)
    state = optimizer.state_dict()["state"]
    found = {f"{i} {name}": value for i, entry in state.items() for name, value in entry.items()}
    return {name: value.detach().numpy() for name, value in (found | dict(enumerate(params))).items()}


@pytest.mark.parametrize("recipe", OPTIMIZERS)
def test_same_steps_and_state_as_pytorch(torch, recipe):
    ours, theirs = trajectory(tg, recipe), trajectory(torch, recipe)
    assert ours.keys() == theirs.keys()
    for name in theirs:
        np.testing.assert_allclose(
            ours[name], theirs[name], rtol=1e-3, atol=1e-4, err_msg=str(name), strict=True
        )


SCHEDULES = [
    "LambdaLR(opt, lambda epoch: 1 / (1 + epoch))",
    "StepLR(opt, 3, 0.5)",
    "MultiStepLR(opt, [2, 5, 5])",
    "ExponentialLR(opt, 0.9)",
    "LinearLR(opt, 0.1, 0.9, 4)",
    "ConstantLR(opt)",
    "PolynomialLR(opt, 7, 2)",
    "MultiplicativeLR(opt, lambda epoch: 0.9)",
    "CyclicLR(opt, 0.1, 0.5, 2, mode='triangular2')",
    "ChainedScheduler([s.ConstantLR(opt), s.ExponentialLR(opt, 0.9)])",
    "CosineAnnealingLR(opt, 4, 0.01)",
    "CosineAnnealingWarmRestarts(opt, 2, 2)",
    "OneCycleLR(opt, 1.0, total_steps=12)",
    "OneCycleLR(opt, 1.0, epochs=3, steps_per_epoch=4, anneal_strategy='linear', three_phase=True)",
    "SequentialLR(opt, [s.LinearLR(opt, 0.2, total_iters=3), s.CosineAnnealingLR(opt, 6), s.StepLR(opt, 2)], [3, 8])",
]


def rates(framework, recipe, resume_at=None, resume_in=None, epochs=None):
    def build(framework):
        opt = framework.optim.Adam([framework.zeros(1, requires_grad=True)], 0.5)
        return opt, eval(f"s.{recipe}", {"s": framework.optim.lr_scheduler, "opt": opt})

    (opt, schedule), seen = build(framework), []
    for epoch in range(12):
        if epoch == resume_at:
            framework.save((opt.state_dict(), schedule.state_dict()), file := io.BytesIO())
            saved = (resume_in or framework).load(io.BytesIO(file.getvalue()))
            opt, schedule = build(resume_in or framework)
            opt.load_state_dict(saved[0])
            schedule.load_state_dict(saved[1])
        seen += [opt.param_groups[0]["lr"], opt.param_groups[0]["betas"][0], *schedule.get_last_lr()]
        opt.step()
        schedule.step() if epochs is None else schedule.step(epochs[epoch])
    return seen


@pytest.mark.parametrize("recipe", SCHEDULES)
def test_same_rates_as_pytorch(torch, recipe):
    assert rates(tg, recipe) == pytest.approx(rates(torch, recipe), abs=1e-12)


@pytest.mark.parametrize("recipe", SCHEDULES)
def test_a_schedule_resumes(recipe):
    assert rates(tg, recipe, resume_at=5) == rates(tg, recipe)


@pytest.mark.parametrize("recipe", SCHEDULES)
def test_a_schedule_resumes_in_the_other_framework(torch, recipe):
    for writer, reader in ((tg, torch), (torch, tg)):
        assert rates(writer, recipe, 5, reader) == pytest.approx(rates(torch, recipe), abs=1e-12)


@pytest.mark.filterwarnings("ignore:The epoch parameter")
@pytest.mark.parametrize("recipe", [each for each in SCHEDULES if not each.startswith(("Chain", "Seq"))])
def test_a_jump_to_an_epoch_gives_pytorchs_rates(torch, recipe):
    epochs = [0, 1, 2, 2, 3.5, 5, 4, 9, 10, 11, 1, 3]
    assert rates(tg, recipe, epochs=epochs) == pytest.approx(rates(torch, recipe, epochs=epochs), abs=1e-12)


def test_subclasses_and_hooks_in_the_usual_ways(t):
    class Flipping(t.optim.SGD):
        def __setstate__(self, state):
            super().__setstate__(state)
            for group in self.param_groups:
                group.setdefault("flip", False)

    class Warmup(t.optim.lr_scheduler._LRScheduler):
        def get_lr(self):
            return [base * self._step_count / 4 for base in self.base_lrs]

    w, seen = t.zeros(1, requires_grad=True), []
    optimizer = Flipping([w], 1.0)
    assert copy.deepcopy(optimizer).param_groups[0]["flip"] is False
    optimizer.load_state_dict(optimizer.state_dict())
    assert optimizer.param_groups[0]["flip"] is False
    schedule = Warmup(optimizer)
    optimizer.register_step_pre_hook(lambda optimizer, args, kwargs: seen.append(w.item()))
    with optimizer.register_step_post_hook(lambda optimizer, args, kwargs: seen.append(w.item())):
        for _ in range(2):
            optimizer.zero_grad()
            w.backward()
            optimizer.step()
            schedule.step()
    assert seen == [0, -0.25, -0.25, -0.75]


@pytest.mark.parametrize("name", ["SGD", "Momentum", "Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta"])
def test_each_optimizer_goes_downhill_and_can_be_copied(name):
    def advance(w, optimizer):
        for _ in range(5):
            optimizer.zero_grad()
            (w * w).sum().backward()
            optimizer.step()
        return w.tolist()

    w = tg.tensor([1.0, -2.0], requires_grad=True)
    optimizer = getattr(optim, name)([w], lr=0.02)
    advance(w, optimizer)
    assert w.norm() < 5**0.5
    twin = copy.deepcopy((w, optimizer))
    assert advance(*twin) == advance(w, optimizer)


def test_momentum_is_sgd_with_a_default():
    w = tg.zeros(1, requires_grad=True)
    assert optim.Momentum([w]).defaults == optim.SGD([w], momentum=0.9).defaults


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"lr": -1}, ValueError),
        ({"betas": (0.9, 1)}, ValueError),
        ({"rate": 1}, TypeError),
        ({"differentiable": True}, NotImplementedError),
    ],
)
def test_bad_options_are_refused_by_name(options, error):
    with pytest.raises(error, match=next(iter(options))):
        optim.Adam([tg.zeros(1, requires_grad=True)], **options)
