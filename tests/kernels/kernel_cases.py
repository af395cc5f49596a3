"""For each kernel, arguments on both sides of every threshold of its tuned version. The last is a typical large one."""

import numpy as np

from tinygrad_edu.kernels import Geometry, Window

rng = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def layouts(*shape):
    """In order, with its axes reversed in memory, and with gaps."""
    return [normal(*shape[::-1]).T, normal(*shape, 2)[..., 0], normal(*shape)]


def convolution(batch, channels, out_channels, size, kernel, stride=1, padding=0, dilation=1, groups=1):
    side = (size + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1
    geometry = Geometry(*((each, each) for each in (size, side, kernel, stride, padding, dilation)), groups)
    W = normal(out_channels, channels // groups, kernel, kernel)
    return normal(batch, channels, size, size), W, normal(batch, out_channels, side, side), geometry


def pooling(batch, image, size, stride, dilation=1):
    output = tuple((length - dilation * (size - 1) - 1) // stride + 1 for length in image)
    window = Window(image, output, *((each,) * len(image) for each in (size, stride, dilation)))
    return normal(*batch, *image).round(), normal(*batch, *output), window  # rounded, so that some tie


ARRAYS = [
    x for shape in ((3, 5), (20, 12), (20, 40), (5000, 3), (2, 70_000), (200, 180)) for x in layouts(*shape)
]
SUMS = [
    *((x, axes) for x in ARRAYS for axes in ((0,), (0, 1), (1,))),
    *((x, axes) for x in layouts(6, 5, 8, 8) for axes in ((0, 2, 3), (1, 3), (2, 3))),
    (normal(600, 2, dtype=np.float16), (0,)),
    (normal(32, 32, 64), (2,)),
]
CONVOLUTIONS = [convolution(1, 2, 2, 70, 17, 1, 5, 2, 2), convolution(3, 1, 2, 90, 24, 2, 3)]  # in tiles
CONVOLUTIONS += [
    convolution(batch, *settings)
    for batch in (1, 3, 14, 64)  # rows of output that are short, and long
    for settings in (
        (2, 3, 5, 5),
        (4, 6, 9, 3, 2, 1, 1, 2),
        (2, 2, 9, 3, 1, 2, 2),
        (2, 3, 11, 2, 3),
        (3, 2, 8, 4, 2, 3),
        (3, 2, 7, 1),
        (3, 2, 7, 1, 2),
        (4, 4, 31, 3, 2, 1, 1, 4),
        (4, 4, 15, 3, 1, 1, 1, 4),
        (16, 16, 14, 3, 1, 1),
    )
]
POOLINGS = [
    pooling((2,), (7,), 3, 2),
    pooling((2, 3), (4, 4), 1, 1),
    pooling((2, 3), (5, 4), 1, 2),
    pooling((8, 8), (11, 9), 3, 2, 2),
    pooling((8, 8), (9, 9), 3, 1),
    pooling((2, 3), (900,), 17, 2, 3),
    pooling((40,), (30, 45), 20, 1),
    pooling((3, 2), (9, 12), 3, 3),
    pooling((32, 16), (28, 28), 2, 2),
]
TIED = rng.choice([-np.inf, -1, -0.0, 0, 1e-40, 2, np.inf, np.nan, -np.nan], (100, 3, 200)).astype(np.float32)
ROWS = rng.integers(0, 50, (30, 20))
INDICES = [
    (slice(2, 9), ...),
    (ROWS[0] > 20, 1),
    (ROWS[0] % 20, ROWS[1]),
    (ROWS % 20, ROWS[0]),
    (ROWS % 20 - 20, ROWS[0]),
    (-ROWS[0] % 20 - 20,),
    (ROWS % 20,),
]

CASES = {
    "matmul": [
        (normal(*a), normal(*b))
        for a, b in (
            *(((1, 1), (1, 4)), ((4,), (4, 3)), ((2, 3, 4), (4,)), ((2, 0, 4), (4, 3)), ((3, 4), (2, 4, 5))),
            *(((2, 5, 1), (2, 1, 5)), ((8, 4), (4, 8)), ((64, 8, 64), (64, 64))),
        )
    ]
    + [(normal(2, 5, rows).mT, normal(5, 3)) for rows in (4, 20)],
    "summed_matmul": [
        (normal(*a), normal(*b), shape)
        for a, b, shape in (
            *(((3, 4), (4, 5), (3, 5)), ((2, 3, 4), (4, 5), (2, 3, 5)), ((3, 4), (2, 4, 5), (2, 3, 5))),
            *(((2, 6, 3, 4), (6, 4, 5), (2, 1, 3, 5)), ((0, 3, 4), (0, 4, 5), (1, 3, 5))),
            *(((1, 3, 4), (4, 5), (3, 5)), ((200, 64, 2), (200, 2, 64), (64, 64))),
        )
    ],
    "sum_along": SUMS,
    "dot_along": [(x, x * 2 + 1, axes) for x, axes in SUMS if x.dtype == np.float32],
    "max_along": [
        (normal(3, 0), (1,)),
        (normal(), ()),
        (normal(7), (0,)),
        (TIED[:, :, :3].copy(), (2,)),
        (TIED[:, 0, :3].copy(), (1,)),
        *SUMS,
        (normal(512, 10), (1,)),
    ],
    "total": [(x,) for x in (normal(), normal(0, 3), normal(9, dtype=np.float16), *ARRAYS, normal(32))],
    "sum_of_rows": [(x,) for x in (normal(3, 9, 4), normal(9, 2, dtype=np.float16), *ARRAYS)],
    "add_to_rows": [(normal(*shape), normal(64)) for shape in ((64,), (5, 64), (1, 2, 64), (1, 64))],
    "spread": [(normal(1, 5), (5000, 5)), (normal(), ()), (normal(1, 5), (9, 5))],
    "stack": [(normal(), normal()), tuple(normal(4, 32, 32))],
    "at_least": [(x, 0.5) for x in ARRAYS],
    "keep_where": [(x > 0, np.where(x < -1, np.inf, x)) for x in ARRAYS],
    "one_or": [(x > 0, 0.2, x.dtype) for x in ARRAYS],
    "power": [(normal(5000), n) for n in (2, -1, -2, -3, 4, 3)],
    "log_one_plus": [(np.tanh(x * scale),) for x in ARRAYS for scale in (1e-9, 1)],
    "erf": [(normal(50, dtype=np.float64),), (1e3 * normal(50),), (3 * normal(5000),)],
    "minus_one_hot": [(normal(600, 50), ROWS.ravel())],
    "pick": [(x, index) for x in layouts(20, 50) for index in INDICES],
    "add_at": [
        (x, index, normal(*x[index].shape))
        for width in (51, 400, 50)
        for x in layouts(20, width)
        for index in INDICES
    ],
    "first_outside": [(ROWS - 1, 50), (ROWS.astype(np.int32), 49), (ROWS[0], 50)],
    "laid_out_like": [
        (x, model) for shape in ((3, 5), (200, 180)) for x in layouts(*shape) for model in layouts(*shape)
    ],
    "convolve": [(x, W, geometry, {}) for x, W, _, geometry in CONVOLUTIONS],
    "convolve_transposed": [(y, W, geometry) for _, W, y, geometry in CONVOLUTIONS],
    "weight_gradient": [(x, y, geometry, {}) for x, _, y, geometry in CONVOLUTIONS],
    "max_pool": [(x, window, scratch) for x, _, window in POOLINGS for scratch in ({}, None)],
    "max_unpool": [(y, x, window, {}) for x, y, window in POOLINGS],
    "sum_pool": [(x, window) for x, _, window in POOLINGS],
    "sum_unpool": [(y, window) for _, y, window in POOLINGS],
    "running_sum": [(x, axis) for x in (ROWS, normal(5, 4, 300), *ARRAYS) for axis in (1, 0)],
    "ranking": [
        (x, axis, descending, count)
        for x in (normal(9), ROWS, normal(0, 600), TIED.astype(np.float64), normal(30, 9000), TIED)
        for axis in range(x.ndim)
        for descending in (False, True)
        for count in (0, x.shape[axis], 3)
    ],
    "lstm_gates": [
        (scale * normal(4, batch, hidden, dtype=dtype),)
        for batch, hidden, dtype in ((5, 4, np.float64), (1, 3, np.float32), (32, 128, np.float32))
        for scale in (100, 1e-4, 1)
    ],
}
