"""The statements that random programs are made of. Each {name} is filled in by that method of `Writer`."""


def _each(template, names):
    return [template.replace("@", name) for name in names.split()]


POINTWISE = [
    *_each("{x}.@()", "exp expm1 log log1p log2 log10 sqrt rsqrt abs sin cos tan asin acos atan sinh cosh"),
    *_each("torch.@({x})", "tanh atanh erf relu sigmoid neg square reciprocal floor ceil trunc round sign"),
    *_each("{x}.@()", "isnan isinf isfinite logical_not bitwise_not logit nan_to_num clone contiguous"),
    *_each("{x}.@()", "float double long int bool byte detach"),
    *[
        "-{x}",
        "abs({x})",
        "~{x}",
        "{x}.data",
        "{x}.detach().requires_grad_()",
        "{x}.to({dtype})",
        "{x}.type_as({y})",
    ],
    *["{x}.round(decimals=1)", "{x}.logit(0.1)", "{x}.nan_to_num(1, 2, -3)", "{x} ** {power}"],
    *_each("{x} @ {operand}", "+ - * / + - * / // % ** < <= > >= == != & | ^"),
    *_each("{number} @ {x}", "+ - * / // % ** < =="),
    *_each("torch.@({x}, {y})", "maximum minimum max min fmod remainder pow logaddexp true_divide"),
    *_each("torch.@({x}, {y})", "logical_and logical_or logical_xor"),
    *_each("torch.@({x}, {like})", "isclose allclose equal"),
    "torch.isin({x}.contiguous(), {like}.contiguous())",
    *_each("{x}.@({operand}, alpha={power})", "add sub"),
    *_each("{x}.div({operand}, rounding_mode='@')", "floor trunc"),
    *_each("{x}.@({like}, {like}, value={number})", "addcmul addcdiv"),
    *_each("{x}.@({operand})", "clamp_min clamp_max fmod"),
    *["{x}.lerp({like}, {number})", "{x}.lerp({like}, {like})"],
    *["{x}.clamp({number}, {number})", "{x}.clamp(min={operand})", "{x}.clip(max={operand})"],
    *["{x}.clamp({y}, {y})", "torch.where({mask}, {x}, {operand})", "torch.where({mask}, {number}, {x})"],
    *[
        "{x}.where({mask}, {y})",
        "{x}.masked_fill({mask}, {fill})",
        "{x}.tril({offset})",
        "{x}.triu({offset})",
    ],
    *_each("{x}.@()", "asinh acosh erfc erfinv lgamma digamma exp2 frac deg2rad rad2deg"),
    *[
        "torch.xlogy({x}, {like}.abs() + 1)",
        "torch.hypot({x}, {like})",
        "torch.atan2({x} * 1.0, {y} * 1.0)",
        "{x} << 1",
        "{x} >> 1",
    ],
    *_each("torch.@_like({x})", "zeros ones"),
]

REDUCTIONS = [
    *_each("{x}.@()", "sum mean prod max min amax amin argmax argmin median var std norm all any nansum"),
    *_each("{x}.@({dims}, keepdim={flag})", "sum mean amax amin logsumexp var std all any nansum nanmean"),
    *_each("{x}.@({dim}, keepdim={flag})", "prod max min argmax argmin"),
    "{x}.clone().median({dim}, {flag})",  # PyTorch reads past the end of an expanded tensor
    *_each("{x}.@(axis={dim}, keepdims={flag})", "sum mean max std"),
    *_each("{x}.@({dims}, unbiased={flag})", "var std"),
    *_each("{x}.@(correction={count})", "var std"),
    *_each("{x}.@({dim})", "cumsum cumprod softmax log_softmax count_nonzero"),
    *_each("{x}.@({dim}, dtype={dtype})", "sum mean prod cumsum softmax"),
    *["{x}.norm({order}, {dims}, {flag})", "{x}.norm({order})", "{x}.diff({count}, {dim})"],
    *["torch.linalg.norm({x})", "torch.linalg.norm({x}, {order}, {dim}, {flag})"],
    *["torch.linalg.vector_norm({x}, {order}, {dims}, {flag})", "torch.linalg.norm({matrix}, 1) * 1"],
    *[
        "{x}.sort(dim={dim}, descending={flag}, stable=True)",
        "{x}.argsort(dim={dim}, stable=True)",
        "torch.atleast_1d({x}).topk({count}, {dim}, {flag})",
        "{x}.topk(1)",
    ],
    *[
        "{x}.flatten()[:16].quantile(0.3)",
        "{x}.quantile(0.5, {dim}, {flag})",
        "{x}.nonzero(){copied}",
        "torch.where({x} > 0)",
    ],
    *[
        "{x}.detach().unique(return_inverse={flag}, return_counts={flag})",
        "{x}.detach().nan_to_num(1, 2, -3).unique(dim={dim}){copied}",
    ],
    *["{x}.detach().bincount(minlength={count})", "{x}.detach().histc(3, -1, 2)"],
    *["torch.bucketize({x}, torch.tensor([-1.0, 0.0, 1.0]), right={flag})"],
    *_each("torch.@({x}, {dim}, keepdim={flag})", "std_mean var_mean"),
    *_each("{x}.@({dim})", "cummax cummin"),
    *[
        "{x}.detach().nan_to_num(1).mode({dim}, {flag})[0]",
        "{x}.kthvalue({count}, {dim})[0].detach()",
        "{x}.dist({like}, 1.5)",
    ],
    *["torch.cov({matrix})", "{x}.argwhere(){copied}"],
]

VIEWS = [
    *_each("{x}.@({new_shape})", "view reshape"),
    *_each("{x}.@()", "flatten squeeze t"),
    *_each("{x}.@({dim}, {any_dim})", "transpose flatten movedim"),
    *_each("{x}.@({count}, {dim})", "split chunk"),
    *["{x}.T", "{x}.mT", "{x}.squeeze({dims})", "{x}.unsqueeze({new_dim})", "{x}.permute({permutation})"],
    *[
        "{x}.expand({larger_shape})",
        "{x}.narrow({dim}, {position}, {count})",
        "{x}.select({dim}, {position})",
    ],
    *["{x}.unbind({dim})", "{x}.split({sections}, {dim})", "{x}.unfold({dim}, {count}, {count})"],
    *["{x}.diagonal({offset}, {any_dim}, {any_dim})", "{x}.unflatten({dim}, (1, -1))", "{x}.view_as({like})"],
    *["{x}[{basic_index}]"] * 8,
    *["torch.broadcast_tensors({x}, {y})", "tuple({x})"],
    *["{x}.tensor_split({count}, {dim})", "{x}.ravel()", "torch.atleast_2d({x})"],
]

INDEXING = [
    *["{x}[{index}]"] * 8,
    *["{x}[{x} > 0]", "{x}.masked_select({mask})", "{x}.gather({dim}, {positions})", "{x}.take({flat_rows})"],
    *["{x}.take_along_dim({distinct}, {dim})", "{x}.index_select({dim}, {rows})"],
    *["{x}.scatter({dim}, {distinct}, {source})", "{x}.scatter({dim}, {positions}, {number})"],
    *["{x}.scatter_add({dim}, {positions}, {source})", "{x}.index_add({dim}, {rows}, {slab}, alpha={count})"],
    *["{x}.index_fill({dim}, {rows}, {number})", "torch.cat([{x}, {slab}, {x}], {dim})"],
    *["torch.cat([{x}, {y}])", "torch.stack([{x}, {like}], {new_dim})", "torch.stack([{x}, {y}])"],
    *_each("torch.@([{x}, {like}])", "hstack vstack column_stack"),
    *["{x}.flip({dims})", "{x}.roll({offset}, {dim})", "{x}.roll({offset})", "{x}.repeat({counts})"],
    *["{x}.tile({counts})", "{x}.repeat_interleave({count}, {dim})", "{x}.repeat_interleave({count})"],
    *["{x}.diag({offset})", "{x}.trace()", "torch.meshgrid({vector}, {vector}, indexing='xy')"],
    *["{x}.diag_embed({offset})", "{x}.rot90({offset}){copied}", "torch.dstack([{x}, {like}])"],
    *["{x}.masked_scatter({mask}, {like})", "{x}.scatter({dim}, {positions}, {number}, reduce='add')"],
]

PRODUCTS = [
    *["{x} @ {right}"] * 5,
    *["{x} @ {y}", "{matrix}.mm({right})", "{x}.bmm({right})", "{matrix}.mv({vector})"],
    *[
        "{x}.dot({vector})",
        "torch.outer({vector}, {vector})",
        "torch.cdist({matrix}, {like}, 2, 'donot_use_mm_for_euclid_dist')",
    ],
    *["torch.addmm({vector}, {square}, {like}, beta={count}, alpha=2)"],
    *["torch.einsum({einsum}){copied}"] * 3,
    *_each("torch.linalg.@({square}){copied}", "inv det pinv"),
    *[
        "torch.linalg.solve({square}, {right}){copied}",
        "torch.linalg.lstsq({square}, {x}.mT).solution{copied}",
    ],
    *["torch.linalg.slogdet({square})[1]", "{square}.logdet()", "{square}.matrix_power({offset}){copied}"],
    *["torch.linalg.cholesky({square} @ {x}.mT){copied}", "torch.linalg.qr({square})[1].square(){copied}"],
    *[
        "torch.tensordot({x} * 1, {right} * 1, 1)",
        "torch.inner({x} * 1, {like} * 1)",
        "torch.kron({matrix}{copied}, {vector}{copied})",
    ],
    *["torch.cross({matrix}, {like}, dim=1)"],
]

WRITES = [
    *_each("{x} @= {smaller}", "+ - * / + * ** // % & |"),
    *_each("{x}.@_()", "zero neg square exp log sqrt abs sin tanh relu sigmoid floor sign reciprocal tril t"),
    *_each("{x}.@_({smaller})", "copy add mul clamp_min"),
    *["{x}.fill_({fill})", "{x}.clamp_(-1, 1)", "{x}.masked_fill_({mask}, {fill})"],
    *["{x}.add_({smaller}, alpha=2)", "{x}.addcmul_({like}, {like})", "{x}.lerp_({like}, 0.25)"],
    *["{x}.scatter_({dim}, {distinct}, {source})", "{x}.scatter_add_({dim}, {positions}, {source})"],
    *["{x}.index_add_({dim}, {rows}, {slab})", "{x}.index_fill_({dim}, {rows}, {number})"],
    *["{x}.unsqueeze_({new_dim})", "{x}.squeeze_()", "{x}.transpose_({dim}, {any_dim})"],
    *["{x}[{basic_index}] = {part}", "{x}[{index}] = {part}", "{x}[{index}] += {part}"] * 4,
    *["{x}[{position_0}][...] = {number}", "{x}[{x} > 0] = {number}", "{x}[{basic_index}].mul_({part})"],
    *["with torch.no_grad(): {x} -= {smaller}", "with torch.no_grad(): {x}[{index}] = {part}"],
    "{x}.detach().mul_(2)",
]

FAMILIES = [POINTWISE, POINTWISE, REDUCTIONS, REDUCTIONS, VIEWS, VIEWS, INDEXING, PRODUCTS, WRITES, WRITES]
