"""Small programs whose results must equal PyTorch's. `test_course_cases.py` runs them under both.

Each takes the framework module and returns a flat list of tensors, numbers, bools or strings.
A `raises_` case must raise the exception type that PyTorch raises.
"""

# ruff: noqa: B023
# Each lambda in a loop is called before the loop moves on.

import numpy as np

_INF = float("inf")


def _rand(seed, *shape):
    return np.asarray(np.random.default_rng(seed).standard_normal(shape), dtype=np.float32)


def _data(torch, seed, *shape):
    return torch.tensor(_rand(seed, *shape))


def _param(torch, seed, *shape):
    return torch.tensor(_rand(seed, *shape), requires_grad=True)


def _leaf(torch, values):
    return torch.tensor(values, dtype=torch.float32, requires_grad=True)


def _fill(torch, module, seed=0):
    """Overwrite every weight with seeded values, leaving BatchNorm statistics alone."""
    state = dict(module.state_dict())
    for i, key in enumerate(sorted(state)):
        if "running_" not in key and "num_batches" not in key:
            state[key] = torch.tensor(0.5 * _rand(1000 + 100 * seed + i, *state[key].shape))
    module.load_state_dict(state)
    return module


def _snap(t):
    return t.detach().clone()


def _dtype(t):
    return str(t.dtype).split(".")[-1]


def _back(torch, out):
    """Backpropagate uneven weights: a plain sum() hides transposed or misplaced gradients."""
    (out * _data(torch, 999, *out.shape)).sum().backward()


def _vjp(torch, fn, *arrays):
    """fn's output, then its gradient for each input, computed on fresh leaves."""
    leaves = [_leaf(torch, a) for a in arrays]
    out = fn(*leaves)
    _back(torch, out)
    return [_snap(out)] + [x.grad for x in leaves]


def _digest(t):
    """One position-sensitive number standing in for a tensor too big to return."""
    a = np.array(t.detach().tolist(), dtype=np.float64).ravel()
    return float(a @ np.random.default_rng(7).uniform(0.5, 1.5, a.size))


def _grads(module):
    return [_digest(p.grad) for _, p in sorted(module.named_parameters(), key=lambda kv: kv[0])]


def _layer(torch, module, *shape):
    """Output, input gradient and parameter-gradient digests of a one-input layer."""
    _fill(torch, module)
    return _vjp(torch, module, _rand(1, *shape)) + _grads(module)


def _descend(torch, make_optimizer, steps=5):
    """The path of three parameters down a lopsided bowl."""
    w = _leaf(torch, [1.0, -2.0, 0.5])
    opt, path = make_optimizer([w]), []
    for _ in range(steps):
        opt.zero_grad()
        (torch.tensor([1.0, 0.1, 3.0]) * (w - 0.2) ** 2).sum().backward()
        opt.step()
        path.append(_snap(w))
    return path


def _rates(torch, make_scheduler, steps=8):
    opt = torch.optim.SGD([_leaf(torch, [1.0])], lr=0.5)
    scheduler, seen = make_scheduler(opt), []
    for _ in range(steps):
        seen.append(float(opt.param_groups[0]["lr"]))
        opt.step()
        scheduler.step()
    return seen + [float(scheduler.get_last_lr()[0])]


def reused_intermediate(torch):
    """A value that feeds several branches passes on the sum of their gradients exactly once."""
    x = _leaf(torch, [0.5, -1.5])
    h = x * 3
    out = h * h + h.tanh() * (h + x)
    out.sum().backward()
    return [out, x.grad]


def chain_deeper_than_recursion_limit(torch):
    """A 20,000-step chain can be differentiated, and dropped unused, without overflowing the stack."""
    x = _leaf(torch, 0.0)
    used, unused = x, x
    for _ in range(20000):
        used, unused = used + x, unused + 1
    del unused
    used.backward()
    return [x.grad]


def second_backward_exactly_doubles(torch):
    """With retain_graph, a second backward doubles leaf gradients and leaves nothing stale inside."""
    x = _leaf(torch, [1.0, 2.0])
    loss = ((x * 2 + 1) ** 2).sum()
    loss.backward(retain_graph=True)
    first = _snap(x.grad)
    loss.backward()
    return [first, x.grad]


def graph_freed_without_cycle_collector(torch):
    """Intermediates die by reference counting alone, once backward has run or the loss is dropped."""
    import gc
    import weakref

    was_on, freed = gc.isenabled(), []
    gc.disable()
    try:
        for run_backward in (True, False):
            hidden = _leaf(torch, [1.0, 2.0]).exp()
            loss, watch = (hidden * hidden).sum(), weakref.ref(hidden)
            del hidden
            if run_backward:
                loss.backward()
            else:
                del loss
            freed.append(watch() is None)
    finally:
        if was_on:
            gc.enable()
    return freed


def power_derivatives_at_zero(torch):
    """Polynomial terms have finite derivatives at zero, including x**0 and the third derivative of x**2."""
    out = []
    for n in (0, 1, 2, 1.5):
        out += _vjp(torch, lambda v: v**n, [0.0, 2.0])
    x = _leaf(torch, 0.0)
    d = torch.cos(x**2 + 1)
    for _ in range(3):
        (d,) = torch.autograd.grad(d, x, create_graph=True)
        out.append(d)
    return out


def norm_and_std_of_flat_input(torch):
    """The norm of zeros and the std of a constant have zero gradient rather than nan."""
    return (
        _vjp(torch, lambda x: x.norm(), [0.0, 0.0])
        + _vjp(torch, lambda x: x.norm(dim=1), [[0.0, 0.0], [3.0, 4.0]])
        + _vjp(torch, lambda x: x.std(), [2.0, 2.0, 2.0, 2.0])
    )


def product_with_zeros(torch):
    """Products have exact gradients in rows with no zero, one zero or two zeros."""
    rows = [[2.0, 5.0, -1.0], [4.0, 0.0, 1.5], [0.0, 7.0, 0.0]]
    return _vjp(torch, lambda x: x.prod(dim=1), rows) + _vjp(torch, lambda x: x.cumprod(dim=1), rows)


def ties_in_max(torch):
    """Tied maxima share the gradient in max(), amax and maximum, but max(dim) picks the first."""
    rows = [[4.0, 1.0, 4.0], [4.0, 4.0, 4.0]]
    return (
        _vjp(torch, lambda x: x.max(), rows)
        + _vjp(torch, lambda x: x.amax(dim=1), rows)
        + _vjp(torch, lambda x: x.max(dim=1).values, rows)
        + _vjp(torch, torch.maximum, [1.0, 2.0], [1.0, 3.0])
    )


def ties_in_max_pool_and_kinks(torch):
    """A flat pooling window credits its first cell; relu, abs and clamp have set slopes at their kinks."""
    F = torch.nn.functional
    out = _vjp(torch, lambda x: F.max_pool2d(x, 2), np.zeros((1, 1, 2, 4)))
    for fn in (torch.relu, torch.abs, lambda x: x.clamp(0, 1), lambda x: F.leaky_relu(x, 0.1)):
        out += _vjp(torch, fn, [-1.0, 0.0, 1.0])
    return out


def softmax_of_huge_logits(torch):
    """Softmax and its logs shift each row by its own maximum, so far-apart rows all stay finite."""
    rows = [[900.0, 0.0, -900.0], [-200.0, -201.0, -202.0]]
    return (
        _vjp(torch, lambda x: x.softmax(dim=1), rows)
        + _vjp(torch, lambda x: x.log_softmax(dim=1), rows)
        + _vjp(torch, lambda x: x.logsumexp(dim=1), rows)
    )


def losses_when_confidently_wrong(torch):
    """Logit losses stay exact for huge errors, and plain BCE caps each term at 100."""
    F = torch.nn.functional
    labels = torch.tensor([0.0, 1.0, 1.0])
    return (
        _vjp(torch, lambda x: F.cross_entropy(x, torch.tensor([1])), [[700.0, -700.0]])
        + _vjp(torch, lambda x: F.binary_cross_entropy_with_logits(x, labels), [300.0, -300.0, 0.0])
        + [F.binary_cross_entropy(torch.tensor([1.0, 0.0, 1.0]), labels, reduction="none")]
    )


def float32_survives_forward_and_backward(torch):
    """Counts, index arrays and constants inside an operation never widen float32 to float64."""
    out = []
    for fn in (
        lambda x: x.max(),
        lambda x: x.mean(),
        lambda x: x.std(),
        lambda x: x.log10(),
        lambda x: 2**x,
        lambda x: x * torch.arange(3),
        lambda x: x / (x > 0).sum(),
        torch.nn.functional.gelu,
    ):
        out += [_dtype(t) for t in _vjp(torch, fn, [1.0, 3.0, 3.0])]
    return out


def gradient_has_dtype_of_its_leaf(torch):
    """In mixed-precision arithmetic each gradient comes back in its own leaf's dtype."""
    single = _leaf(torch, [1.0, 2.0])
    double = torch.tensor([0.1, 0.2], dtype=torch.float64, requires_grad=True)
    loss = (single * double).sum() + single.double().sum() + double.float().sum()
    loss.backward()
    return [_dtype(loss), _dtype(single.grad), _dtype(double.grad), single.grad, double.grad]


def repeated_index_accumulates(torch):
    """Reading one element several times adds up its gradients, for list, tensor and negative indices."""
    table = _rand(0, 3, 2)
    return (
        _vjp(torch, lambda x: x[[2, 2, -1, 0]], table)
        + _vjp(torch, lambda x: x[torch.tensor([[1, 1], [1, 0]])], table)
        + _vjp(torch, lambda x: x[[0, 0, 1], [1, 1, 0]], table)
    )


def repeated_index_in_gather(torch):
    """gather and index_select add up gradients when an index repeats."""
    table = _rand(0, 2, 3)
    return _vjp(torch, lambda x: x.gather(1, torch.tensor([[2, 2, 2], [0, 1, 0]])), table) + _vjp(
        torch, lambda x: x.index_select(1, torch.tensor([1, 1, 0, 1])), table
    )


def integer_and_list_index_split_by_slice(torch):
    """An integer index is applied first, so the axis order differs from NumPy's for x[0, :, [..]]."""
    x = torch.arange(24).reshape(2, 3, 4)
    return [x[1, :, [0, 3]], x[[0, 1], :, 2], x[[0, 1], :, [3, 0]], x[None][:, 1, :, [2, 0]]]


def setitem_after_tensor_was_used_twice(torch):
    """Overwriting a tensor does not change the gradient of results computed from it earlier."""

    def fn(x, patch):
        h = x * 2
        before = h + h
        h[1:] = patch
        return before + h * h

    return _vjp(torch, fn, [1.0, 2.0, 3.0], [5.0, 7.0])


def raises_saved_output_changed_in_place(torch):
    """Changing an output that backward needs is an error rather than a wrong gradient."""
    y = _leaf(torch, [0.0, 1.0]).sigmoid()
    y += 1
    loss = y.sum()
    loss.backward()


def raises_saved_input_changed_through_alias(torch):
    """Changing a saved input through a detached slice of it is caught as well."""
    w, batch = _leaf(torch, [1.0, 2.0]), torch.tensor([3.0, 4.0])
    loss = (w * batch).sum()
    batch.detach()[:1].zero_()
    loss.backward()


def raises_optimizer_step_before_second_backward(torch):
    """An optimizer step is an in-place change, so a graph built before it can no longer be used."""
    w = _leaf(torch, [1.0, 2.0])
    opt, loss = torch.optim.SGD([w], lr=0.1), (w * w).sum()
    loss.backward(retain_graph=True)
    opt.step()
    loss.backward()


def gradients_own_their_memory(torch):
    """Gradients from sum and add are writable and share nothing with each other or the seed."""
    a, b, c = (_leaf(torch, [1.0, 2.0]) for _ in range(3))
    (a + b).sum().backward()
    a.grad[0] = 9.0
    seed = torch.tensor([1.0, 5.0])
    for _ in range(2):
        (c + 0).backward(seed)
    return [a.grad, b.grad, c.grad, seed]


def einsum_broadcast_diagonal_and_lone_sum(torch):
    """einsum gradients have the operand's shape with size-1 axes, repeated labels and lone summed labels."""
    return (
        _vjp(torch, lambda a, b: torch.einsum("ij,ij->i", a, b), _rand(0, 2, 3), _rand(1, 2, 1))
        + _vjp(torch, lambda a: torch.einsum("ii->i", a), _rand(2, 3, 3))
        + _vjp(torch, lambda a, b: torch.einsum("ij,k->k", a, b), _rand(3, 2, 3), _rand(4, 2))
    )


def mse_column_against_row_warns(torch):
    """An (N,1) prediction against an (N,) target broadcasts to N by N, and warns about it."""
    import warnings

    target = torch.tensor([1.0, 2.0, 4.0])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        out = _vjp(torch, lambda x: torch.nn.functional.mse_loss(x, target), [[1.0], [2.0], [4.0]])
    return out + [any(issubclass(w.category, UserWarning) for w in caught)]


def smoothing_weight_and_ignore_together(torch):
    """Ignored rows add nothing to the smoothing term or the denominator of a weighted mean."""
    target, weight, out = torch.tensor([2, -100, 0, 2]), torch.tensor([0.5, 1.0, 3.0]), []
    for how in ("mean", "sum", "none"):
        out += _vjp(
            torch,
            lambda x: torch.nn.functional.cross_entropy(
                x, target, weight=weight, label_smoothing=0.2, reduction=how
            ),
            _rand(0, 4, 3),
        )
    return out


def raises_negative_class_label(torch):
    """A label of -1 is an error and does not wrap round to the last class."""
    loss, logits, target = torch.nn.CrossEntropyLoss(), torch.zeros(2, 3), torch.tensor([1, -1])
    loss(logits, target)


def batchnorm_two_variances(torch):
    """BatchNorm normalises with the biased variance but tracks the unbiased one, outside the graph."""
    bn = _fill(torch, torch.nn.BatchNorm2d(2))
    out = _vjp(torch, bn, _rand(0, 2, 2, 1, 2) * 3 + 1)
    return out + [bn.running_mean, bn.running_var, bn.num_batches_tracked, bn.running_var.requires_grad]


def raises_batchnorm_training_on_one_sample(torch):
    """BatchNorm in training mode refuses a batch with a single value per channel."""
    bn, x = torch.nn.BatchNorm1d(3), torch.ones(1, 3)
    bn(x)


def tied_weights_step_once(torch):
    """A shared weight is listed and stepped once, saved under both names, and stays tied after loading."""
    nn = torch.nn
    net = _fill(torch, nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2)))
    net[2].weight = net[0].weight
    net.load_state_dict(net.state_dict())
    opt = torch.optim.SGD(net.parameters(), lr=0.1)
    _back(torch, net(_data(torch, 0, 3, 2)))
    opt.step()
    return [
        len(list(net.parameters())),
        ",".join(net.state_dict()),
        net[0].weight is net[2].weight,
        net[0].weight,
    ]


def optimizer_resumes_from_copied_state(torch):
    """An optimizer loaded from a deep-copied state continues exactly as the original did."""
    import copy

    def advance(w, opt):
        for _ in range(3):
            opt.zero_grad()
            (w**4).sum().backward()
            opt.step()

    w = _leaf(torch, [1.0, -0.7])
    opt = torch.optim.Adam([w], lr=0.05)
    advance(w, opt)
    saved, twin = copy.deepcopy(opt.state_dict()), _leaf(torch, w.tolist())
    advance(w, opt)
    resumed = torch.optim.Adam([twin], lr=9.0)
    resumed.load_state_dict(saved)
    advance(twin, resumed)
    return [w, twin, resumed.param_groups[0]["lr"]]


def adam_skips_parameters_without_gradient(torch):
    """A parameter with no gradient gets no decay and no step count until it is used."""
    busy, idle = _leaf(torch, [1.0]), _leaf(torch, [1.0])
    opt, path = torch.optim.AdamW([busy, idle], lr=0.1, weight_decay=0.3), []
    for step in range(6):
        opt.zero_grad()
        (busy**2 + idle**2 if step in (3, 5) else busy**2).sum().backward()
        opt.step()
        path += [_snap(busy), _snap(idle)]
    return path


def td_target_termination_against_truncation(torch):
    """A TD target built from bool flags drops the bootstrap only on termination and carries no gradient."""
    net = _fill(torch, torch.nn.Linear(2, 2))
    terminated = torch.as_tensor(np.array([False, True, False]))
    truncated = torch.as_tensor(np.array([False, False, True]))
    reward = torch.tensor(np.array([1.0, -1.0, 0.5]), dtype=torch.float32)
    with torch.no_grad():
        target = reward + 0.9 * net(_data(torch, 1, 3, 2)).max(1)[0] * ~terminated
    chosen = net(_data(torch, 0, 3, 2)).gather(1, torch.tensor([[1], [0], [1]])).squeeze(1)
    torch.nn.functional.smooth_l1_loss(chosen, target).backward()
    return [target, target.requires_grad, terminated | truncated, net.weight.grad, net.bias.grad]


def dtype_inferred_from_data(torch):
    """Python floats become float32, ints become int64, and NumPy arrays keep their dtype."""
    made = [torch.tensor(v) for v in (1.5, 2, True, [1, 2.0], [True, 2], np.zeros(2), np.zeros(2, np.int32))]
    return [_dtype(t) for t in made + [torch.Tensor([1, 2]), torch.LongTensor([1]), torch.FloatTensor([1])]]


def dtype_promotion_rules(torch):
    """Kind outranks width, and scalars or zero-dim tensors do not widen a tensor of their own kind."""
    f, i, b = torch.ones(2), torch.ones(2, dtype=torch.int64), torch.tensor([True, False])
    results = [
        f + i,
        f + f.double(),
        f * torch.tensor(2.0, dtype=torch.float64),
        i * 0.5,
        i / i,
        i // 2,
        b + b,
        b + 1,
        b * 1.0,
        b.sum(),
        i.int().sum(),
        i.int() + torch.tensor(1),
        i.sqrt(),
        i.exp(),
        i.to(torch.uint8) / 255,
        torch.cat([i, f]),
        torch.where(b, 1.0, 0.0),
        f > i,
    ]
    return [_dtype(t) for t in results]


def numpy_sharing_and_copying(torch):
    """from_numpy, as_tensor and numpy() share memory, while tensor() and clone() copy."""
    a = np.zeros(3, dtype=np.float32)
    shared, also_shared, copied = torch.from_numpy(a), torch.as_tensor(a), torch.tensor(a)
    cloned = shared.clone()
    a[0] = 1
    shared.numpy()[1] = 2
    return [shared, also_shared, copied, cloned, float(a[1])]


def raises_numpy_of_tracked_tensor(torch):
    """A tensor that requires grad must be detached before it becomes a NumPy array."""
    y = _leaf(torch, [1.0]) * 2
    y.numpy()


def raises_mean_of_integers(torch):
    """The mean of an integer tensor is refused."""
    labels = torch.tensor([1, 2])
    labels.mean()


def raises_linear_on_float64_input(torch):
    """A float64 batch from NumPy is refused by a float32 layer."""
    layer, x = torch.nn.Linear(2, 1), torch.tensor(np.ones((1, 2)))
    layer(x)


def mask_indexing(torch):
    """Full, row, column and all-false masks select in row-major order and route gradients back."""
    out, rows = [], torch.tensor([True, False, True])
    for fn in (lambda x: x[x > 0], lambda x: x[rows], lambda x: x[:, rows], lambda x: x[x > 99]):
        out += _vjp(torch, fn, _rand(0, 3, 3))
    return out + [rows.nonzero(), torch.where(rows)[0]]


def setitem_routes_gradients(torch):
    """Slice, mask and index assignments cut the old gradient and send it to the broadcast new value."""

    def fn(x, row, scalar):
        y = x.clone()
        y[:2] = row
        y[torch.eye(3).bool()] = scalar
        y[[2], [0]] = 0.0
        return y

    return _vjp(torch, fn, _rand(0, 3, 3), _rand(1, 3), 2.0)


def reshaping_and_permuting(torch):
    """Shape changes reorder values and undo that order in the gradient, negative dims included."""
    out = []
    for fn in (
        lambda x: x.view(-1, 4),
        lambda x: x.permute(2, 0, -2),
        lambda x: x.transpose(0, -1).reshape(3, 4),
        lambda x: x.flatten(1).T,
        lambda x: x.unsqueeze(-1).squeeze(0),
        lambda x: x[:1].squeeze(),
    ):
        out += _vjp(torch, fn, _rand(0, 2, 3, 2))
    return out


def expanding_repeating_and_padding(torch):
    """expand, repeat, repeat_interleave, flip, roll and pad collect gradients from every copy."""
    out = []
    for fn in (
        lambda x: x[:, :1].expand(2, -1, 3),
        lambda x: x.repeat(2, 1, 2),
        lambda x: x.flip(1),
        lambda x: x.repeat_interleave(2, dim=1),
        lambda x: x.roll(1, 1),
        lambda x: torch.nn.functional.pad(x, (1, 0, 0, 2), value=9.0),
    ):
        out += _vjp(torch, fn, _rand(0, 2, 3))
    return out


def raises_view_of_transposed(torch):
    """view refuses a shape that would need a copy."""
    x = torch.zeros(2, 3).t()
    x.view(6)


def broadcast_arithmetic(torch):
    """Gradients are summed back over added and stretched axes for every arithmetic operator."""

    def fn(a, b, c):
        return (a + b) * c - a / (b * b + 1) + 2 / (3 - c) - (-b)

    return _vjp(torch, fn, _rand(0, 2, 1, 3), _rand(1, 4, 1), 0.7)


def sum_and_mean_over_dims(torch):
    """sum and mean accept negative and multiple dims, with or without keepdim."""
    out = []
    for fn in (
        lambda x: x.sum(-1),
        lambda x: x.sum((0, 2), keepdim=True),
        lambda x: x.mean(1, keepdim=True),
        lambda x: x.mean((-1, 0)),
        lambda x: x.mean(),
        lambda x: x.sum(axis=1),
    ):
        out += _vjp(torch, fn, _rand(0, 2, 3, 2))
    return out


def variance_is_unbiased_by_default(torch):
    """var and std divide by n-1 unless told otherwise, and survive a large common offset."""
    out = []
    for fn in (
        lambda x: x.var(),
        lambda x: x.std(dim=1, keepdim=True),
        lambda x: x.var(dim=0, unbiased=False),
        lambda x: x.std(dim=1, correction=0),
    ):
        out += _vjp(torch, fn, _rand(0, 2, 3))
    return out + [torch.tensor([9999.0, 10000.0, 10001.0]).var()]


def norms_and_similarity(torch):
    """Norms, normalize and cosine_similarity work along the chosen dim."""
    F, rows = torch.nn.functional, _rand(0, 2, 3)
    return (
        _vjp(torch, lambda x: x.norm(p=1, dim=0), rows)
        + _vjp(torch, torch.linalg.norm, rows)
        + _vjp(torch, F.normalize, rows)
        + _vjp(torch, F.cosine_similarity, rows, _rand(1, 1, 3))
    )


def batched_matmul(torch):
    """Matrix products broadcast their batch dims and sum gradients back over them."""
    out = []
    for left, right in (
        ((2, 3), (3, 1)),
        ((2, 2, 3), (3, 2)),
        ((2, 3), (2, 3, 1)),
        ((2, 1, 1, 2), (3, 2, 2)),
    ):
        out += _vjp(torch, lambda a, b: a @ b, _rand(0, *left), _rand(1, *right))
    return (
        out
        + _vjp(torch, torch.bmm, _rand(2, 2, 1, 3), _rand(3, 2, 3, 2))
        + _vjp(torch, torch.outer, _rand(4, 2), _rand(5, 3))
    )


def cat_and_stack(torch):
    """Joining sends each piece its own part of the gradient, even when a piece appears twice."""
    return _vjp(torch, lambda a, b: torch.cat([a, b, a], dim=-1), _rand(0, 2, 1), _rand(1, 2, 3)) + _vjp(
        torch, lambda a, b: torch.stack([a, b, a], dim=-1), _rand(2, 2, 2), _rand(3, 2, 2)
    )


def split_chunk_and_unbind(torch):
    """split takes a size and chunk a count, the last piece may be short, and unused pieces get zeros."""
    x = _param(torch, 0, 2, 5)
    by_size, by_count, by_list = x.split(2, dim=1), x.chunk(4, dim=1), x.split([1, 4], dim=1)
    _back(torch, by_size[2] * by_list[0] + x.unbind(1)[3].unsqueeze(1))
    return [*by_size, *by_count, *by_list, x.grad]


def where_clamp_and_masked_fill(torch):
    """Selecting operations broadcast their masks and pass gradient only to what was kept."""
    grid, keep = _rand(3, 3, 3), torch.tensor([True, False, True])
    return (
        _vjp(torch, lambda a, b: torch.where(keep, a, b), grid, _rand(1, 3, 1))
        + _vjp(torch, lambda x: x.clamp(min=-0.3), grid)
        + _vjp(torch, lambda x: x.clamp(-0.5, 0.5), grid)
        + _vjp(torch, lambda x: x.masked_fill(torch.ones(3, 3).tril() == 0, 5.0), grid)
        + _vjp(torch, lambda x: x.triu(1), grid)
    )


def cumsum_sort_and_topk(torch):
    """Running sums and orderings return values and indices and send gradients to the original places."""
    rows = _rand(0, 2, 4)
    x = torch.tensor(rows)
    return (
        _vjp(torch, lambda v: v.cumsum(-1), rows)
        + _vjp(torch, lambda v: v.sort(descending=True)[0], rows)
        + _vjp(torch, lambda v: v.topk(2, dim=1).values, rows)
        + [
            x.sort(dim=0).indices,
            x.argsort(),
            *x.topk(3, largest=False),
            torch.tensor([1, 2, 1, 2]).sort(descending=True, stable=True).indices,
        ]
    )


def cross_entropy_target_forms(torch):
    """Cross entropy takes labels, probabilities or per-pixel labels, with classes on dim 1."""
    ce = torch.nn.functional.cross_entropy
    soft, pixels = torch.tensor([[0.2, 0.3, 0.5], [1.0, 0.0, 0.0]]), torch.tensor([[[0, 2], [1, 1]]])
    return (
        _vjp(torch, lambda x: ce(x, torch.tensor([2, 0])), _rand(0, 2, 3))
        + _vjp(torch, lambda x: ce(x, soft, label_smoothing=0.1), _rand(0, 2, 3))
        + _vjp(torch, lambda x: ce(x, pixels, ignore_index=0), _rand(1, 1, 3, 2, 2))
    )


def nll_weighted_mean_and_kl(torch):
    """Weighted NLL divides by the weights used, and KL treats a zero target as adding nothing."""
    nll = torch.nn.NLLLoss(weight=torch.tensor([1.0, 2.0, 5.0]), ignore_index=1)
    kl, probs = torch.nn.KLDivLoss(reduction="batchmean"), torch.tensor([[0.0, 0.4, 0.6], [0.1, 0.1, 0.8]])
    return _vjp(torch, lambda x: nll(x.log_softmax(1), torch.tensor([2, 1, 0])), _rand(0, 3, 3)) + _vjp(
        torch, lambda x: kl(x.log_softmax(1), probs), _rand(1, 2, 3)
    )


def linear_and_activation_layers(torch):
    """Linear accepts extra leading dims, and activation layers use PyTorch's default constants."""
    nn = torch.nn
    out = _layer(torch, nn.Linear(3, 2), 2, 2, 3) + _layer(torch, nn.Linear(3, 2, bias=False), 3)
    for act in (
        nn.LeakyReLU(),
        nn.ELU(),
        nn.GELU(),
        nn.GELU(approximate="tanh"),
        nn.SiLU(),
        nn.Softmax(dim=0),
    ):
        out += _vjp(torch, act, [-2.5, -0.3, 1.7])
    return out + _layer(torch, nn.Sequential(nn.Linear(3, 3), nn.ReLU(inplace=True), nn.Linear(3, 1)), 2, 3)


def conv1d_options(torch):
    """Conv1d honours stride, padding, dilation and groups."""
    return _layer(torch, torch.nn.Conv1d(2, 3, 3, stride=2, padding=1), 2, 2, 6) + _layer(
        torch, torch.nn.Conv1d(4, 2, 2, dilation=3, groups=2, bias=False), 1, 4, 6
    )


def conv2d_dilation_groups_and_same(torch):
    """Conv2d handles dilated depthwise kernels and 'same' padding with an even kernel."""
    return _layer(torch, torch.nn.Conv2d(2, 4, 2, dilation=2, groups=2), 1, 2, 4, 5) + _layer(
        torch, torch.nn.Conv2d(1, 1, (2, 4), padding="same"), 1, 1, 3, 4
    )


def conv_transpose2d_options(torch):
    """ConvTranspose2d overlaps its kernels and honours padding, output_padding and groups."""
    return _layer(
        torch, torch.nn.ConvTranspose2d(2, 1, 3, stride=2, padding=1, output_padding=1), 1, 2, 2, 3
    ) + _layer(torch, torch.nn.ConvTranspose2d(2, 4, 2, stride=(1, 2), groups=2), 1, 2, 2, 2)


def batchnorm_train_then_eval(torch):
    """Statistics move in training even under no_grad, then stay fixed and are used in eval mode."""
    out = []
    for momentum in (0.3, None):
        bn = _fill(torch, torch.nn.BatchNorm1d(2, momentum=momentum))
        with torch.no_grad():
            for seed in range(3):
                bn(_data(torch, seed, 4, 2) * 2 + seed)
        out += _vjp(torch, bn.eval(), _rand(9, 1, 2)) + _grads(bn)
        out += [bn.running_mean, bn.running_var, bn.num_batches_tracked]
    return out


def layernorm_and_groupnorm(torch):
    """LayerNorm covers one or several trailing dims and GroupNorm covers channel groups."""
    nn = torch.nn
    return (
        _layer(torch, nn.LayerNorm(4), 2, 4)
        + _layer(torch, nn.LayerNorm((2, 3), eps=0.1), 2, 2, 3)
        + _layer(torch, nn.GroupNorm(2, 4), 1, 4, 3)
    )


def dropout_without_randomness(torch):
    """Dropout is the identity in eval mode or at p=0, and gives zeros, not nan, at p=1."""
    nn, row = torch.nn, [1.0, -2.0]
    nested = nn.Sequential(nn.Sequential(nn.Dropout(0.9))).eval()
    return (
        _vjp(torch, nested, row)
        + _vjp(torch, nn.Dropout(0.0), row)
        + _vjp(torch, nn.Dropout(1.0), row)
        + [nested[0][0].training, nested.train()[0][0].training]
    )


def recurrent_cells(torch):
    """RNN, GRU and LSTM cells use PyTorch's gate order and bias placement over several steps."""
    nn, out = torch.nn, []
    for kind in (nn.RNNCell, nn.GRUCell, nn.LSTMCell):
        cell, xs, state = _fill(torch, kind(2, 3)), _param(torch, 0, 3, 2, 2), None
        for t in range(3):
            state = cell(xs[t], state)
        last = torch.cat(state, dim=1) if kind is nn.LSTMCell else state
        _back(torch, last)
        out += [last, xs.grad] + _grads(cell)
    return out


def gru_and_rnn_with_initial_state(torch):
    """Stacked or bidirectional GRU and RNN layers start from a given state and differentiate it."""
    out = []
    for net in (
        torch.nn.GRU(2, 3, num_layers=2),
        torch.nn.RNN(2, 3, nonlinearity="relu", bidirectional=True),
    ):
        x, start = _param(torch, 0, 3, 2, 2), _param(torch, 1, 2, 2, 3)
        y, h = _fill(torch, net)(x, start)
        _back(torch, y)
        out += [y, h, x.grad, start.grad] + _grads(net)
    return out


def causal_self_attention(torch):
    """In MultiheadAttention a True mask entry blocks attention, and weights are averaged over heads."""
    mha, x = _fill(torch, torch.nn.MultiheadAttention(4, 2, batch_first=True)), _param(torch, 0, 2, 3, 4)
    y, weights = mha(x, x, x, attn_mask=torch.ones(3, 3).triu(1).bool())
    _back(torch, y)
    return [y, weights, x.grad] + _grads(mha)


def functional_attention(torch):
    """In scaled_dot_product_attention a True mask entry allows attention, the reverse of the layer."""
    attend = torch.nn.functional.scaled_dot_product_attention
    qkv, allowed = [_rand(i, 1, 2, 3, 2) for i in range(3)], torch.tensor([[True, False, True]] * 3)
    return _vjp(torch, lambda q, k, v: attend(q, k, v, is_causal=True), *qkv) + _vjp(
        torch, lambda q, k, v: attend(q, k, v, attn_mask=allowed), *qkv
    )


def module_registration(torch):
    """Parameters, buffers and ModuleLists are registered in order; plain lists and tensors are not."""
    nn = torch.nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = nn.ModuleList([nn.Linear(1, 2), nn.BatchNorm1d(2)])
            self.scale = nn.Parameter(torch.ones(1))
            self.register_buffer("count", torch.zeros(1))
            self.hidden, self.loose = [nn.Linear(1, 1)], torch.ones(1)

    net = Net()
    return [
        ",".join(name for name, _ in net.named_parameters()),
        ",".join(net.state_dict()),
        len(list(net.modules())),
        sum(p.numel() for p in net.parameters()),
    ]


def raises_loading_broadcastable_wrong_shape(torch):
    """load_state_dict refuses a wrongly shaped weight even if it could be broadcast."""
    net, state = torch.nn.Linear(2, 3), {"weight": torch.ones(1, 2), "bias": torch.ones(3)}
    net.load_state_dict(state)


def sgd_variants(torch):
    """SGD follows PyTorch's formulas for momentum, dampening, Nesterov and weight decay."""
    out = []
    for options in (
        {},
        {"momentum": 0.8, "dampening": 0.5},
        {"momentum": 0.8, "nesterov": True},
        {"momentum": 0.8, "weight_decay": 0.2},
    ):
        out += _descend(torch, lambda p: torch.optim.SGD(p, lr=0.05, **options))
    return out


def rmsprop_and_adagrad(torch):
    """RMSprop and Adagrad match over several steps, with their less common options too."""
    optim = torch.optim
    return (
        _descend(torch, optim.RMSprop)
        + _descend(torch, optim.Adagrad)
        + _descend(torch, lambda p: optim.RMSprop(p, alpha=0.9, eps=0.1, momentum=0.5, centered=True))
        + _descend(torch, lambda p: optim.Adagrad(p, lr=0.2, lr_decay=0.3, weight_decay=0.1))
    )


def parameter_groups_and_frozen_weights(torch):
    """Groups keep their own editable learning rates, and a frozen weight does not move."""
    net = _fill(torch, torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1)))
    net[0].weight.requires_grad = False
    opt = torch.optim.SGD(
        [{"params": net[0].parameters()}, {"params": net[1].parameters(), "lr": 0.01}], lr=0.2
    )
    for _ in range(2):
        opt.zero_grad()
        _back(torch, net(_data(torch, 0, 3, 2)))
        opt.step()
        opt.param_groups[0]["lr"] *= 0.1
    return [*net.parameters(), net[0].weight.grad is None]


def reduce_on_plateau(torch):
    """The rate drops only after more than `patience` epochs without a real improvement."""
    opt = torch.optim.SGD([_leaf(torch, [1.0])], lr=1.0)
    scheduler, seen = torch.optim.lr_scheduler.ReduceLROnPlateau(opt, factor=0.5, patience=1, min_lr=0.2), []
    for loss in (5.0, 4.0, 3.99999, 4.2, 3.0, 3.1, 3.1, 3.1, 3.1):
        scheduler.step(loss)
        seen.append(opt.param_groups[0]["lr"])
    return seen


def gradient_clipping(torch):
    """Clipping takes a generator, uses one joint norm, returns the old norm and never scales up."""
    net, utils, out = _fill(torch, torch.nn.Linear(2, 2)), torch.nn.utils, []
    _back(torch, net(_data(torch, 0, 3, 2)))
    for limit in (100.0, 0.5):
        out += [utils.clip_grad_norm_(net.parameters(), limit), _snap(net.weight.grad), _snap(net.bias.grad)]
    utils.clip_grad_value_(net.parameters(), 0.1)
    return out + [net.weight.grad]


def accumulating_and_zeroing(torch):
    """Gradients add up across batches, and zero_grad gives None by default or zeros on request."""
    net = _fill(torch, torch.nn.Linear(2, 1))
    for seed in range(3):
        net(_data(torch, seed, 2, 2)).mean().backward()
    total = _snap(net.weight.grad)
    net.zero_grad(set_to_none=False)
    zeroed = _snap(net.weight.grad)
    net.zero_grad()
    return [total, zeroed, net.weight.grad is None]


def hand_written_update(torch):
    """Updating under no_grad or through .data keeps the same leaf, ready for the next step."""
    w = _leaf(torch, [1.0, -1.0])
    (w**2).sum().backward()
    with torch.no_grad():
        w -= 0.1 * w.grad
    w.grad = None
    (w**3).sum().backward()
    w.data -= 0.1 * w.grad.data
    return [w, w.grad, w.is_leaf, w.requires_grad, w.grad_fn is None]


def raises_backward_of_a_vector(torch):
    """backward on more than one number needs an explicit gradient."""
    y = _leaf(torch, [1.0, 2.0]) * 2
    y.backward()


def retain_grad_and_tensor_hooks(torch):
    """A hook sees the summed gradient once and may replace it; only retained intermediates keep theirs."""
    x, seen = _leaf(torch, [1.0, 2.0]), []
    h = x * 3
    kept = h * h + h
    kept.retain_grad()
    h.register_hook(lambda g: seen.append(g.clone()))
    h.register_hook(lambda g: g * 10)
    h.register_hook(lambda g: g * 0).remove()
    _back(torch, kept)
    return [len(seen), seen[0], kept.grad, x.grad, h.is_leaf, h.grad is None]


def hessian_by_create_graph(torch):
    """autograd.grad can be applied twice, leaves .grad alone, and gives None for an allowed unused input."""
    x, spare = _leaf(torch, [0.5, -1.0, 2.0]), _leaf(torch, [1.0])
    y = (x**3).sum() + x[0] * x[1].sin() + x.logsumexp(0)
    g, missing = torch.autograd.grad(y, [x, spare], create_graph=True, allow_unused=True)
    rows = [torch.autograd.grad(g[i], x, retain_graph=True)[0] for i in range(3)]
    return [g, torch.stack(rows), x.grad is None, missing is None]


def gradient_penalty(torch):
    """A penalty on the input gradient can itself be backpropagated into the weights."""
    nn = torch.nn
    net, x = _fill(torch, nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1))), _param(torch, 0, 4, 2)
    score = net(x)
    (g,) = torch.autograd.grad(score, x, grad_outputs=torch.ones_like(score), create_graph=True)
    penalty = ((g.norm(2, dim=1) - 1) ** 2).mean()
    penalty.backward()
    return [penalty, net[0].weight.grad, net[0].bias.grad, net[2].weight.grad]


def dataloader_batches_in_order(torch):
    """A DataLoader keeps order, yields a short last batch unless dropped, and can be run again."""
    data = torch.utils.data
    rows = data.TensorDataset(torch.arange(10.0).view(5, 2), torch.arange(5))
    loader = data.DataLoader(rows, batch_size=2)
    return [len(loader), len(data.DataLoader(rows, batch_size=2, drop_last=True))] + [
        t for _ in range(2) for batch in loader for t in batch
    ]


def dataloader_collates_dicts(torch):
    """Default collation stacks arrays, makes ints int64 and floats float64, and leaves strings alone."""

    class Rows(torch.utils.data.Dataset):
        def __len__(self):
            return 3

        def __getitem__(self, i):
            return {"x": _rand(i, 2), "label": i, "score": i / 2, "name": "abc"[i]}

    batch = next(iter(torch.utils.data.DataLoader(Rows(), batch_size=3)))
    tensors = [batch["x"], batch["label"], batch["score"]]
    return tensors + [_dtype(t) for t in tensors] + list(batch["name"])


def small_cnn_trains(torch):
    """Three epochs of a small convolutional classifier give the same losses and final predictions."""
    nn, data = torch.nn, torch.utils.data
    net = _fill(
        torch,
        nn.Sequential(
            nn.Conv2d(1, 2, 3, padding=1, bias=False),
            nn.BatchNorm2d(2),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(8, 3),
        ),
    )
    images, labels = _data(torch, 0, 6, 1, 4, 4), torch.arange(6) % 3
    opt, losses = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9), []
    for _ in range(3):
        for x, y in data.DataLoader(data.TensorDataset(images, labels), batch_size=4):
            opt.zero_grad()
            loss = nn.functional.cross_entropy(net(x), y)
            loss.backward()
            opt.step()
            losses.append(loss.item())
    return losses + [net.eval()(images)]


def penalty_through_piecewise_linear_layers(torch):
    """A bias has no effect on the slope of such a network, so its gradient is zero, and not None."""
    nn, out = torch.nn, []
    for activation in (nn.ReLU(), nn.LeakyReLU(0.2)):
        net, x = (
            _fill(torch, nn.Sequential(nn.Linear(2, 3), activation, nn.Linear(3, 1))),
            _param(torch, 0, 4, 2),
        )
        (g,) = torch.autograd.grad(net(x).sum(), x, create_graph=True)
        ((g.norm(dim=1) - 1) ** 2).mean().backward()
        out += [net[0].weight.grad, net[0].bias.grad, x.grad, net[2].bias.grad is None]
    return out


def flat_branch_beside_an_index_under_create_graph(torch):
    """A derivative that is zero everywhere can be added to a recorded one."""
    x = _leaf(torch, [0.5, 1.5])
    (g,) = torch.autograd.grad(x[0].floor() + x[1] ** 0 + x.sin().sum(), x, create_graph=True)
    return [g, *torch.autograd.grad(g.sum(), x)]


def matmul_with_vectors(torch):
    """A vector is a row on the left and a column on the right, also beside a stack of matrices."""
    shapes = [
        ((3,), (3,)),
        ((2, 3), (3,)),
        ((3,), (3, 2)),
        ((2, 2, 3), (3,)),
        ((3,), (2, 3, 2)),
        ((1,), (1, 1)),
    ]
    return [t for a, b in shapes for t in _vjp(torch, torch.matmul, _rand(0, *a), _rand(1, *b))]


def infinite_slopes(torch):
    """Where the slope is infinite so is the gradient, and a branch that `where` discards still poisons it."""
    out = []
    for fn in (
        torch.sqrt,
        torch.log,
        torch.rsqrt,
        torch.reciprocal,
        lambda x: x**0.5,
        lambda x: x.abs().sqrt(),
    ):
        out += _vjp(torch, fn, [0.0, 4.0])
    return out + _vjp(torch, lambda x: torch.where(x > 0, x.log(), x), [0.0, -1.0, 2.0])


def tensor_powers_at_zero(torch):
    """0 ** b and a ** 0 have PyTorch's derivatives in both operands."""
    return _vjp(torch, torch.pow, [0.0, 0.0, 0.0, 2.0, -2.0], [0.0, 0.5, 2.0, 0.0, 2.0])


def masked_rows(torch):
    """Scores of -inf get no probability and no gradient, and a row of nothing else gives NaN."""
    rows = [[0.0, -_INF, 1.0], [-_INF, -_INF, -_INF]]
    return _vjp(torch, lambda x: x.softmax(1), rows) + _vjp(torch, lambda x: x.logsumexp(1), rows)


def ties_in_orderings(torch):
    """median() shares its gradient among equals, while median(dim), sort and cummax each credit one of them."""
    rows, out = [[2.0, 1.0, 2.0, 2.0], [0.0, 0.0, 5.0, 5.0]], []
    for fn in (torch.median, lambda x: x.median(1)[0], lambda x: x.sort(1)[0], lambda x: x.cummax(1)[0]):
        out += _vjp(torch, fn, rows)
    return out + _vjp(torch, lambda x: x.norm(_INF, 1), rows) + _vjp(torch, lambda x: x.clamp(2, 2), rows)


def writes_through_views_of_views(torch):
    """Views made before a write see it, in their values and in their gradients."""

    def fn(x, patch):
        h = x * 2
        column, flat = h.T[1], h.view(-1)
        h[0][1:] = patch
        flat[3] *= 3
        column.add_(patch)
        return flat * column.sum() + h.unfold(1, 2, 1).sum()

    return _vjp(torch, fn, _rand(0, 2, 3), _rand(1, 2))


def recurrence_in_a_buffer(torch):
    """Each row of a buffer is computed from the one before, and written in place."""

    def fn(x, w):
        rows = torch.zeros(3, 4, 2).transpose(0, 1)
        for t in range(1, 4):
            rows[t] = (rows[t - 1].clone() * w + x[t]).tanh()
            rows[t][0] += w
        return rows

    return _vjp(torch, fn, _rand(0, 4, 3, 2), _rand(1, 2))


def leaf_and_views_survive_an_update(torch):
    """A view of a parameter follows it through an update, and still sends its gradient there."""
    w = _leaf(torch, [1.0, 2.0, 3.0])
    tail = w[1:]
    with torch.no_grad():
        w *= 2
    (tail**2).sum().backward()
    return [tail, w.grad]


def raises_overlapping_copy(torch):
    """A shift within one tensor needs a clone."""
    x = torch.arange(4.0)
    x[1:] = x[:-1]


def raises_two_dims_without_a_tuple(torch):
    """The second dimension would be taken for keepdim."""
    torch.ones(2, 3).sum(0, 1)
