import copy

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
    "CosineAnnealingLR(opt, 4, 0.01)",
    "CosineAnnealingWarmRestarts(opt, 2, 2)",
    "OneCycleLR(opt, 1.0, total_steps=12)",
    "OneCycleLR(opt, 1.0, epochs=3, steps_per_epoch=4, anneal_strategy='linear', three_phase=True)",
    "SequentialLR(opt, [s.LinearLR(opt, 0.2, total_iters=3), s.CosineAnnealingLR(opt, 6), s.StepLR(opt, 2)], [3, 8])",
]


def rates(framework, recipe, resume_at=None):
    def build():
        opt = framework.optim.Adam([framework.zeros(1, requires_grad=True)], 0.5)
        return opt, eval(f"s.{recipe}", {"s": framework.optim.lr_scheduler, "opt": opt})

    (opt, schedule), seen = build(), []
    for epoch in range(12):
        if epoch == resume_at:
            saved = copy.deepcopy((opt.state_dict(), schedule.state_dict()))
            opt, schedule = build()
            opt.load_state_dict(saved[0])
            schedule.load_state_dict(saved[1])
        seen += [opt.param_groups[0]["lr"], opt.param_groups[0]["betas"][0], *schedule.get_last_lr()]
        opt.step()
        schedule.step()
    return seen


@pytest.mark.parametrize("recipe", SCHEDULES)
def test_same_rates_as_pytorch(torch, recipe):
    assert rates(tg, recipe) == pytest.approx(rates(torch, recipe), abs=1e-12)


@pytest.mark.parametrize("recipe", SCHEDULES)
def test_a_schedule_resumes(recipe):
    assert rates(tg, recipe, resume_at=5) == rates(tg, recipe)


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
