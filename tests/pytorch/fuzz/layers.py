"""Random layers and losses with random settings, followed by a few random ops on their results."""

from pytorch.fuzz.oracle import Stop
from pytorch.fuzz.writer import Writer

ACTIVATIONS = [
    *["ReLU()", "ReLU6()", "LeakyReLU(0.2)", "LeakyReLU(-1.5)", "ELU(0.7)", "SELU()", "SiLU()", "Mish()"],
    *[
        "GELU()",
        "GELU('tanh')",
        "Softplus()",
        "Softplus(2, 1.0005)",
        "Hardtanh(-1, 0.5)",
        "PReLU()",
        "Tanh()",
    ],
    *["Sigmoid()", "LogSigmoid()", "Softmax(-1)", "LogSoftmax(0)", "Flatten()", "Flatten(0, -2)"],
    *["Dropout(0.3)", "Dropout(1.0)", "Dropout(0.0)", "ReLU(True)", "LeakyReLU(0.1, True)", "ELU(1.0, True)"],
    *["SiLU(True)", "Dropout(0.5, True)"],
]


class LayerWriter(Writer):
    def write_program(self):
        self.float_type = self.pick(["float64", "float32"])
        self.run.execute(
            f"nn, F = torch.nn, torch.nn.functional; torch.manual_seed({self.random.randrange(999)})"
        )
        makers = [self.linear, self.embedding, self.activation, self.attention, self.transformer, self.resize]
        makers += [self.convolution, self.pooling, self.normalization, self.recurrent, self.loss] * 2
        self.pick([*makers, self.pad, self.similarity, self.convolution, self.loss, self.activation])()
        for _ in range(self.pick([0, 0, 1, 2])):
            self.subject(self.run.names[-1])
            self.activation(self.name) if self.chance(
                0.4
            ) and "float" in self.type else self.write_statement()
        self.run.differentiate()

    def input(self, *shape):
        """Data for a layer, sometimes transposed in memory."""
        if len(shape) > 1 and self.chance(0.15):
            return self.run.assign(f"{self.input(*shape[:-2], shape[-1], shape[-2])}.mT")
        return self.new(list(shape), self.float_type, self.values(list(shape), self.float_type, finite=True))

    def batch(self):
        return self.pick([[2], [1], [3], [], [2], [9], [2], [3], [1], [0]])

    def size(self):
        return self.pick([2, 3, 1, 4, 8])

    def options(self, **choices):
        """Some of these keyword arguments, each with one of its listed values."""
        return "".join(
            f", {name}={self.pick(values)!r}" for name, values in choices.items() if self.chance(0.4)
        )

    def layer(self, description, *arguments):
        """Make a layer, compare its initial weights, move them off their special values, and call it."""
        name = f"layer{len(self.run.lines)}"
        mode = ".eval()" * self.chance(0.25)
        if not self.run.execute(f"{name} = nn.{description}.to(torch.{self.float_type}){mode}"):
            raise Stop("agreed, up to a layer that both refuse")
        self.run.assign(f"repr({name}) + str(list({name}.state_dict()))")
        for path, _ in self.run.theirs[name].named_parameters():
            parameter = self.run.assign(f"dict({name}.named_parameters())['{path}']")
            if "Norm" in description:
                self.run.write(f"{parameter}.data.uniform_(-1, 2)")
        self.call(f"{name}({', '.join(arguments)})")
        self.run.assign(f"tuple(buffer.clone() for buffer in {name}.buffers())", keep=False)

    def call(self, expression):
        if self.run.assign(expression) is None:
            raise Stop("agreed, up to a layer that both refuse")

    def linear(self):
        inputs, outputs = self.size(), self.size()
        x = self.input(*self.batch(), *self.batch()[: self.chance(0.3)], inputs + self.chance(0.03))
        self.layer(f"Linear({inputs}, {outputs}{self.options(bias=[False])})", x)

    def embedding(self):
        rows, shape = self.size(), self.any_shape()
        options = self.options(padding_idx=[0, -1, 1], max_norm=[1.0, None, None])
        self.layer(f"Embedding({rows}, 3{options})", self.new(shape, "int64", self.integers(shape, rows)))

    def activation(self, x=None):
        x = x or self.run.assign(f"{self.input(*self.any_shape())} * {self.pick([1, 1, 30])}")
        self.layer(self.pick(ACTIVATIONS), x)

    def per_axis(self, rank, values):
        return [*values, *[tuple(self.pick(values) for _ in range(rank))] * 2]

    def image(self, rank, channels, smallest=1):
        return self.input(
            *self.batch(), channels, *(self.pick([5, 4, 7, 3, 8, smallest]) for _ in range(rank))
        )

    def convolution(self):
        rank, groups, transposed = self.pick([2, 2, 1]), self.pick([1, 1, 2]), self.chance(0.35)
        inputs, outputs = (groups * self.pick([1, 2, 3]) for _ in range(2))
        options = self.options(
            stride=self.per_axis(rank, [1, 2, 3]), dilation=self.per_axis(rank, [1, 2]), bias=[False]
        )
        if transposed:
            options += self.options(padding=self.per_axis(rank, [0, 1, 2]), output_padding=[0, 1])
        else:
            options += self.options(
                padding=[*self.per_axis(rank, [0, 1, 2]), "same", "valid"],
                padding_mode=["zeros", "reflect", "replicate", "circular"],
            )
        kernel, x = self.pick(self.per_axis(rank, [3, 1, 2])), self.image(rank, inputs + self.chance(0.02))
        self.layer(
            f"Conv{'Transpose' * transposed}{rank}d({inputs}, {outputs}, {kernel}, groups={groups}{options})",
            x,
        )

    def pooling(self):
        rank, kind = (
            self.pick([2, 2, 1]),
            self.pick(["Max", "Avg", "Max", "Avg", "AdaptiveAvg", "AdaptiveMax"]),
        )
        options = ""
        if not kind.startswith("Adaptive"):
            options = self.options(stride=self.per_axis(rank, [1, 2, 3]), padding=[0, 1], ceil_mode=[True])
        if kind == "Max":
            options += self.options(dilation=[1, 2], return_indices=[True])
        if kind == "Avg":
            options += self.options(
                count_include_pad=[False], **{"divisor_override": [3]} if rank == 2 else {}
            )
        size = self.pick(self.per_axis(rank, [2, 3, 1]))
        smallest = 2 if "dilation=2" in options else 1  # no window may lie wholly in the padding
        self.layer(f"{kind}Pool{rank}d({size}{options})", self.image(rank, self.pick([1, 2, 3]), smallest))

    def normalization(self):
        n, eps = self.pick([2, 4, 1]), self.pick([0.01, 0.1])  # a tiny eps would magnify rounding errors
        shape = [self.pick([3, 2, 1, 9]), n, *(self.size() for _ in range(self.pick([0, 1, 2, 2])))]
        batch_options = self.options(momentum=[0.3, None], affine=[False], track_running_stats=[False])
        descriptions = [
            *[f"BatchNorm{1 + (len(shape) == 4)}d({n}, {eps}{batch_options})"] * 3,
            f"LayerNorm({shape[self.pick([-1, 1]) :]}, {eps}{self.options(elementwise_affine=[False], bias=[False])})",
            f"GroupNorm({self.pick([1, 2, n])}, {n}, {eps}{self.options(affine=[False])})",
            f"RMSNorm({shape[-1]}, {eps})",
            f"InstanceNorm2d({shape[-3] if len(shape) > 2 else n}, {eps}{self.options(affine=[True])})",
        ]
        self.layer(self.pick(descriptions), self.input(*shape))

    def recurrent(self):
        kind, inputs, hidden, batch = (
            self.pick(["LSTM", "GRU", "RNN"]),
            self.size(),
            self.size(),
            self.batch(),
        )
        options = self.options(bias=[False], **{"nonlinearity": ["relu"]} if kind == "RNN" else {})
        if self.chance(0.35):
            description, x, stacked = (
                f"{kind}Cell({inputs}, {hidden}{options})",
                self.input(*batch, inputs),
                [],
            )
        else:
            layers, both_ways, batch_first, steps = (
                self.pick([1, 2]),
                self.flag(),
                self.flag(),
                self.pick([3, 1, 6]),
            )
            options += f", bidirectional={both_ways}, batch_first={batch_first}{self.options(dropout=[0.3])}"
            description, stacked = (
                f"{kind}({inputs}, {hidden}, {layers}{options})",
                [layers * (1 + both_ways)],
            )
            x = self.input(*([*batch, steps] if batch_first else [steps, *batch]), inputs)
        states = [self.input(*stacked, *batch, hidden) for _ in range((1 + (kind == "LSTM")) * self.flag())]
        self.layer(description, x, *[f"({', '.join(states)})"] * bool(states))

    def attention_mask(self, *shape):
        """One that leaves every query its first key."""
        blocked = self.integers(shape, 2).clip(0, 1) * (self.numpy_random().random(shape).cumsum(-1) > 1)
        return self.new(list(shape), "bool", blocked) if self.flag() else self.input(*shape)

    def attention(self):
        batch, heads, queries, keys = self.pick([[2], [1], []]), self.pick([2, 1]), self.size(), self.size()
        if self.chance(0.4):
            qkv = ", ".join(self.input(*batch, heads, n, 3) for n in (queries, keys, keys))
            mask = self.pick(["", ", is_causal=True", f", attn_mask={self.attention_mask(queries, keys)}"])
            return self.call(
                f"F.scaled_dot_product_attention({qkv}{mask}{self.options(scale=[0.3], dropout_p=[0.2])})"
            )
        batch_first, width = self.flag(), self.pick([4, 4, 3])
        query, key = (
            self.input(*([*batch, n] if batch_first else [n, *batch]), w)
            for n, w in ((queries, 4), (keys, width))
        )
        arguments = [query, key, key]
        if self.flag():
            arguments.append(f"attn_mask={self.attention_mask(queries, keys)}")
        if self.chance(0.3):
            arguments.append(f"key_padding_mask={self.attention_mask(*batch, keys)}")
        arguments.append(self.options(need_weights=[False], average_attn_weights=[False])[2:])
        options = f"kdim={width}, vdim={width}, batch_first={batch_first}{self.options(bias=[False], dropout=[0.2])}"
        return self.layer(f"MultiheadAttention(4, {heads}, {options})", *arguments)

    def transformer(self):
        options = self.options(activation=["gelu"], batch_first=[True], norm_first=[True], bias=[False])
        settings, x = (
            f"Layer(4, 2, 5, {self.pick([0.0, 0.1])}, layer_norm_eps=0.01{options})",
            self.input(3, 3, 4),
        )
        if self.chance(0.3):
            return self.layer(f"TransformerDecoder{settings}", x, self.input(3, 3, 4))
        return self.layer(f"TransformerEncoder{settings}", x, *[self.attention_mask(3, 3)] * self.flag())

    def resize(self):
        rank = self.pick([2, 1])
        mode = self.pick(["nearest", ["linear", "bilinear"][rank - 1]])
        size = self.pick(
            [f"size={self.pick(self.per_axis(rank, [3, 8, 1]))}", f"scale_factor={self.pick([2, 1.5, 0.7])}"]
        )
        options = "" if mode == "nearest" else self.options(align_corners=[True, False])
        self.layer(
            f"Upsample({size}, mode='{mode}'{options})", self.input(2, 2, *(self.size() for _ in range(rank)))
        )

    def pad(self):
        rank, mode = self.pick([2, 1]), self.pick(["constant", "reflect", "replicate", "circular"])
        widths = [self.pick([1, 0, 2, 3, -1 if mode == "constant" else 1]) for _ in range(2 * rank)]
        value = self.options(value=[2.5]) if mode == "constant" else ""
        self.call(f"F.pad({self.image(rank, 2)}, {widths}, '{mode}'{value})")

    def similarity(self):
        x, y = self.input(self.size(), 3), self.input(self.pick([1, 3]), 3)
        calls = [f"normalize({x}, {self.pick([2, 1])}, {self.pick([0, 1])})", f"cosine_similarity({x}, {y})"]
        self.call("F." + self.pick([*calls, f"pairwise_distance({x}, {y})", f"glu({self.input(2, 4)})"]))

    def loss(self):
        shape = self.pick([[3, 4], [1, 2], [9, 8], [3], [2, 3, 2], [2, 3, 2, 2], [0, 3], [4, 1]])
        x, reduction = self.input(*shape), f"reduction='{self.pick(['mean', 'sum', 'none'])}'"
        kind = self.pick(["CrossEntropy", "NLL", "CrossEntropy", "BCE", "BCEWithLogits", "KLDiv", "", ""])
        if kind in ("CrossEntropy", "NLL"):
            return self.classification(kind, x, shape, reduction)
        if not kind:
            losses = [
                "MSELoss(",
                "L1Loss(",
                "HuberLoss(delta=0.5, ",
                "SmoothL1Loss(",
                "SmoothL1Loss(beta=0.0, ",
            ]
            target = self.input(*(self.narrowed(shape) if self.chance(0.2) else shape))
            return self.layer(f"{self.pick(losses)}{reduction})", x, target)
        target = f"{self.input(*shape)}.clamp(0, 1)"
        if kind == "KLDiv":
            reduction = self.pick([reduction, "reduction='batchmean'"]) + self.options(log_target=[True])
            return self.layer(f"KLDivLoss({reduction})", x, f"{target}.detach()")
        weights = ["weight", "pos_weight"][: 1 + (kind != "BCE")]
        options = "".join(f", {name}={self.weights(shape[-1])}" for name in weights if self.chance(0.3))
        return self.layer(
            f"{kind}Loss({reduction}{options})", f"{x}.sigmoid()" if kind == "BCE" else f"{x} * 9", target
        )

    def weights(self, count):
        return f"{self.input(count)}.detach().abs()"

    def classification(self, kind, x, shape, options):
        classes, rest = (shape[0], []) if len(shape) == 1 else (shape[1], shape[:1] + shape[2:])
        options += f", weight={self.weights(classes)}" * self.chance(0.4)
        if kind == "CrossEntropy":
            options += self.options(label_smoothing=[0.2, 1.0])
        if kind == "CrossEntropy" and self.chance(0.25):
            return self.layer(f"{kind}Loss({options})", x, f"{self.input(*shape)}.softmax({int(bool(rest))})")
        labels = self.new(rest, "int64", self.integers(rest, classes))
        return self.layer(f"{kind}Loss({options}{self.options(ignore_index=[0, 1])})", x, labels)
