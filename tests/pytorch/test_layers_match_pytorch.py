"""Each layer, built from the same seed, has PyTorch's repr, state, outputs and gradients."""

import numpy as np
import pytest

import tinygrad_edu

# A layer as it would be written after `nn.`, and the shapes of its inputs.
LAYERS = [
    ("Linear(5, 3)", (4, 5)),
    ("Linear(5, 3, bias=False)", (2, 4, 5)),
    ("Linear(70, 30)", (40, 70)),
    ("Linear(5, 3)", (5,)),
    ("Linear(5, 3)", (0, 5)),
    ("Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2)", (3, 4, 11)),
    ("Conv1d(2, 3, 4, padding='same')", (2, 7)),
    ("Conv1d(2, 3, 3, padding=1, padding_mode='circular')", (40, 2, 9)),
    ("Conv2d(3, 4, 3, padding=1)", (2, 3, 6, 5)),
    ("Conv2d(3, 4, 3, padding=1)", (40, 3, 6, 7)),
    ("Conv2d(3, 4, 5, padding=6)", (24, 3, 4, 3)),
    ("Conv2d(4, 6, (3, 2), stride=(2, 1), padding=(0, 1), dilation=(2, 1), groups=2)", (36, 4, 9, 7)),
    ("Conv2d(4, 4, 3, dilation=2, groups=4, bias=False)", (64, 4, 9, 8)),
    ("Conv2d(2, 3, 1, stride=2)", (70, 2, 6, 6)),
    ("Conv2d(2, 3, 1)", (1, 2, 1, 1)),
    ("Conv2d(2, 3, 3, padding=2, padding_mode='reflect')", (2, 5, 5)),
    ("Conv2d(2, 3, 3)", (0, 2, 5, 5)),
    ("ConvTranspose2d(4, 2, 4, stride=2, padding=1)", (50, 4, 4, 4)),
    ("ConvTranspose2d(6, 4, 4)", (5, 6, 1, 1)),
    ("ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2, dilation=2)", (2, 4, 3, 4)),
    ("ConvTranspose2d(2, 2, 2, 1, 0, 1, dilation=2)", (2, 2, 3, 4)),
    ("ConvTranspose1d(2, 3, 3, stride=3, output_padding=2)", (2, 2, 5)),
    ("MaxPool2d(2)", (20, 3, 7, 6)),
    ("MaxPool2d(3, 2, 1, ceil_mode=True, return_indices=True)", (2, 3, 8, 7)),
    ("MaxPool2d((2, 1), 1, dilation=2)", (3, 6, 5)),
    ("MaxPool2d((3, 4))", (2, 3, 3, 4)),
    ("Conv2d(4, 6, (5, 2), stride=(3, 2), padding=(4, 3), groups=2)", (64, 4, 9, 7)),
    ("Conv2d(3, 1, (3, 1), stride=2)", (70, 3, 8, 8)),
    ("ConvTranspose2d(2, 3, 3, stride=2, padding=3, output_padding=1)", (70, 2, 4, 5)),
    ("Conv1d(2, 4, 300, padding=20, dilation=2, groups=2)", (2, 2, 3000)),
    ("ConvTranspose1d(2, 1, 300, stride=2, padding=7, output_padding=1)", (2, 2, 3000)),
    ("ConvTranspose1d(2, 1, 300, padding=7, output_padding=1, dilation=2)", (2, 2, 3000)),
    ("MaxPool1d(40, 3, 9, 2, return_indices=True)", (2, 3, 500)),
    ("MaxPool1d(3, 2)", (2, 3, 10)),
    ("AvgPool2d(2)", (2, 3, 6, 5)),
    ("AvgPool2d(3, 2, 1, ceil_mode=True)", (2, 3, 8, 7)),
    ("AvgPool2d(3, 2, 1, count_include_pad=False)", (2, 3, 8, 7)),
    ("AvgPool1d(2, 1)", (2, 3, 5)),
    ("AdaptiveAvgPool2d(1)", (2, 3, 4, 5)),
    ("AdaptiveAvgPool2d((3, None))", (2, 3, 7, 5)),
    ("AdaptiveAvgPool2d(2)", (2, 3, 4, 6)),
    ("AdaptiveMaxPool2d(3)", (2, 3, 7, 2)),
    ("Upsample(scale_factor=2)", (2, 3, 4, 3)),
    ("Upsample(size=(7, 2))", (2, 3, 4, 3)),
    ("Upsample(scale_factor=1.7, mode='bilinear')", (2, 3, 4, 3)),
    ("Upsample(size=5, mode='bicubic', align_corners=True)", (2, 3, 4, 3)),
    ("Upsample(size=3, mode='linear')", (2, 3, 8)),
    ("ZeroPad2d((1, -1, 2, 0))", (2, 3, 4, 3)),
    ("ReflectionPad2d(2)", (2, 3, 4, 3)),
    ("BatchNorm1d(5)", (200, 5)),
    ("BatchNorm1d(3, momentum=None, affine=False)", (4, 3, 5)),
    ("BatchNorm2d(3)", (9, 3, 6, 7)),
    ("BatchNorm2d(3, track_running_stats=False)", (2, 3, 2, 2)),
    ("InstanceNorm2d(3, affine=True)", (2, 3, 4, 4)),
    ("InstanceNorm2d(3, track_running_stats=True)", (3, 4, 4)),
    ("InstanceNorm1d(3, 1e-3, 0.4, True, True, 'cpu', None)", (2, 3, 6)),
    ("LocalResponseNorm(4, 0.5)", (2, 6, 3, 2)),
    ("AdaptiveMaxPool2d((3, 2), return_indices=True)", (2, 3, 7, 5)),
    ("AdaptiveMaxPool1d(2, True)", (2, 3, 6)),
    *((name, (30, 20)) for name in ("GLU()", "Hardswish()", "Hardsigmoid()", "Hardtanh(max_value=0.5)")),
    ("LayerNorm(40)", (4, 5, 40)),
    ("LayerNorm((3, 4), bias=False)", (2, 3, 4)),
    ("GroupNorm(2, 6)", (3, 6, 4, 2)),
    ("RMSNorm(5)", (3, 5)),
    ("Dropout(0.3)", (7, 9)),
    ("Dropout2d()", (4, 5, 2, 3)),
    ("RNNCell(3, 4, nonlinearity='relu')", (2, 3), (2, 4)),
    ("GRUCell(3, 4, bias=False)", (3,), (4,)),
    ("LSTMCell(3, 4)", (2, 3)),
    ("RNN(3, 4, 2, batch_first=True)", (2, 6, 3), (2, 2, 4)),
    ("GRU(3, 4, 2, dropout=0.4, bidirectional=True)", (6, 2, 3)),
    ("LSTM(3, 4, 2, bidirectional=True, batch_first=True)", (2, 6, 3)),
    ("LSTM(3, 4, 3, dropout=0.5, batch_first=True)", (2, 6, 3)),
    ("LSTM(3, 4, bias=False)", (5, 3)),
    ("MultiheadAttention(6, 2, dropout=0.2)", (4, 3, 6), (5, 3, 6), (5, 3, 6)),
    ("MultiheadAttention(6, 3, kdim=4, vdim=5, bias=False)", (4, 6), (5, 4), (5, 5)),
    ("TransformerEncoderLayer(8, 2, 16, batch_first=True)", (3, 5, 8)),
    ("TransformerEncoderLayer(8, 2, 16, activation='gelu', norm_first=True)", (5, 3, 8)),
    ("Transformer(8, 2, 2, 1, 16, batch_first=True)", (3, 5, 8), (3, 4, 8)),
    *(
        (name, (30, 20))
        for name in ("ReLU()", "LeakyReLU(0.2)", "ELU(0.5)", "SELU()", "GELU()", "GELU('tanh')")
    ),
    *(
        (name, (30, 20))
        for name in ("SiLU()", "Mish()", "Softplus(2, 3)", "LogSigmoid()", "ReLU6()", "Hardtanh()")
    ),
    *(
        (name, (30, 20))
        for name in ("PReLU(20)", "Softmax(1)", "LogSoftmax(0)", "Tanh()", "Sigmoid()", "Flatten(0)")
    ),
    *(
        (name, (30, 20), (30, 20))
        for name in ("MSELoss()", "L1Loss(reduction='sum')", "SmoothL1Loss(beta=0.5)")
    ),
    *(
        (name, (4, 3), (4, 3))
        for name in ("HuberLoss('none', 0.7)", "BCEWithLogitsLoss()", "CosineSimilarity()")
    ),
    (
        "Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2), nn.Dropout(), nn.Flatten())",
        (32, 2, 9, 10),
    ),
]


def leaves(value):
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def observe(framework, recipe, shapes):
    framework.manual_seed(3)
    layer, rng = eval(f"nn.{recipe}", {"nn": framework.nn}), np.random.default_rng(0)
    seen = {}
    for mode in ("train", "eval"):
        getattr(layer, mode)()
        inputs = [framework.tensor(rng.normal(size=s).astype("float32"), requires_grad=True) for s in shapes]
        outputs = leaves(layer(*inputs))
        weighted = [y * framework.tensor(rng.normal(size=y.shape).astype("float32")) for y in outputs]
        sum(y.sum() for y in weighted).backward()
        seen |= {f"{mode} output {i}": y for i, y in enumerate(outputs)}
        seen |= {f"{mode} input grad {i}": x.grad for i, x in enumerate(inputs)}
    seen |= {f"grad of {name}": p.grad for name, p in layer.named_parameters()} | layer.state_dict()
    return repr(layer), {name: value.detach().numpy() for name, value in seen.items()}


@pytest.mark.filterwarnings("ignore::UserWarning:torch")
@pytest.mark.parametrize("case", LAYERS, ids=lambda case: f"{case[0][:50]} {case[1]}")
def test_layer(torch, case):
    text, values = observe(tinygrad_edu, case[0], case[1:])
    expected_text, expected = observe(torch, case[0], case[1:])
    assert text == expected_text
    assert list(values) == list(expected)
    for name, wanted in expected.items():
        slack = 2e-5 * max(1, np.abs(wanted).max(initial=0))
        np.testing.assert_allclose(
            values[name], wanted, rtol=2e-4, atol=max(slack, 1e-4), err_msg=name, strict=True
        )


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_packed_sequences(torch, kind):
    def run(framework):
        framework.manual_seed(0)
        rnn, layer = framework.nn.utils.rnn, getattr(framework.nn, kind)(3, 4, 2, bidirectional=True)
        parts = [framework.randn(length, 3).requires_grad_() for length in (2, 5, 3, 4)]
        packed, state = layer(rnn.pack_sequence(parts, enforce_sorted=False))
        padded, lengths = rnn.pad_packed_sequence(packed, batch_first=True, padding_value=7)
        (padded.sin().sum() + leaves(state)[-1].cos().sum()).backward()
        return [
            padded,
            lengths,
            *leaves(state),
            *(part.grad for part in parts),
            layer.weight_hh_l0_reverse.grad,
        ]

    for ours, theirs in zip(run(tinygrad_edu), run(torch), strict=True):
        np.testing.assert_allclose(ours.detach().numpy(), theirs.detach().numpy(), atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "name",
    [
        "uniform_",
        "normal_",
        "xavier_uniform_",
        "xavier_normal_",
        "kaiming_uniform_",
        "kaiming_normal_",
        "orthogonal_",
        "trunc_normal_",
    ],
)
@pytest.mark.parametrize("shape", [(3, 4), (9, 2, 3)])
def test_initialisers(torch, name, shape):
    def run(framework):
        framework.manual_seed(1)
        return getattr(framework.nn.init, name)(framework.empty(shape)).numpy()

    np.testing.assert_allclose(run(tinygrad_edu), run(torch), atol=1e-5)


@pytest.mark.parametrize(
    "view", ["x.t()", "x.t()[None]", "x.t()[:, None]", "x[:, ::2]", "x[:, :1].expand(4, 6)"]
)
def test_dropout_of_a_view(torch, view):
    def run(framework):
        framework.manual_seed(0)
        return framework.nn.functional.dropout(eval(view, {"x": framework.ones(4, 6)})).tolist()

    assert run(tinygrad_edu) == run(torch)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("mode", ["no_grad", "grad", "frozen"])
@pytest.mark.parametrize("padding", [[0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 1]])
@pytest.mark.parametrize(
    "layer, stack",
    [
        *(({}, stack) for stack in ({}, {"enable_nested_tensor": False})),
        *(
            (layer, {})
            for layer in ({"nhead": 1}, {"norm_first": True}, {"bias": False}, {"activation": "gelu"})
        ),
    ],
)
def test_padded_positions_in_evaluation(torch, layer, stack, padding, mode):
    def run(framework):
        framework.manual_seed(0)
        nn, settings = framework.nn, {"nhead": 2, "dim_feedforward": 8, "batch_first": True} | layer
        encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(4, **settings), 2, nn.Linear(4, 3), **stack
        )
        encoder.eval().requires_grad_(mode != "frozen")
        with framework.set_grad_enabled(mode != "no_grad"):
            out = encoder(framework.rand(2, 4, 4), None, framework.tensor([[0, 0, 0, 1], padding]).bool())
        return out.detach().numpy()

    ours, theirs = run(tinygrad_edu), run(torch)
    defined = ~np.isnan(theirs)  # for a sequence that is all padding, some of PyTorch's paths give NaN
    np.testing.assert_allclose(ours[defined], theirs[defined], atol=1e-5)


@pytest.mark.parametrize("batch", [(), (3,)])
def test_the_function_for_attention_gives_what_the_layer_gives(t, batch):
    layer, query, memory = t.nn.MultiheadAttention(6, 2), t.randn(4, *batch, 6), t.randn(5, *batch, 6)
    masks = {"attn_mask": t.randn(4, 5), "key_padding_mask": t.randn(*batch, 5)}
    weights = layer.in_proj_weight, layer.in_proj_bias, None, None, False, 0.0, *layer.out_proj.parameters()
    got = t.nn.functional.multi_head_attention_forward(query, memory, memory, 6, 2, *weights, **masks)
    for part, wanted in zip(got, layer(query, memory, memory, **masks), strict=True):
        t.testing.assert_close(part, wanted)
