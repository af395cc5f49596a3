"""Tensor: an array of numbers that remembers how it was computed.

The first half of the class is the tensor's own state. The second is a table of its methods, each of which
is a function in `ops/`: `x.exp()` and `tinygrad_edu.exp(x)` are the same function.
"""

from __future__ import annotations

import copy
import functools
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu import devices, dtypes, printing, random
from tinygrad_edu.autograd import passes
from tinygrad_edu.autograd.leaf import AccumulateGrad
from tinygrad_edu.autograd.op import Op, Value
from tinygrad_edu.autograd.support import door, traced
from tinygrad_edu.autograd.support.door import wrap
from tinygrad_edu.autograd.support.hooks import Hooks, RemovableHandle
from tinygrad_edu.autograd.support.layout import strided
from tinygrad_edu.autograd.support.node_extras import reached, register_hook
from tinygrad_edu.autograd.support.node_names import named
from tinygrad_edu.autograd.support.storage import Storage, note_cut
from tinygrad_edu.autograd.support.views import View, exposed
from tinygrad_edu.ops import (
    activations,
    arithmetic,
    choose,
    compare,
    conversion,
    creation,
    elementary,
    in_place,
    join,
    matmul as matrix_products,
    operators,
    powers,
    reduce,
    subscripts,
    views,
)
from tinygrad_edu.ops.in_place import in_place_form, reshaping_in_place
from tinygrad_edu.ops.more import (
    composite,
    counting,
    cumulative,
    decompositions,
    einsum,
    gather_scatter,
    matrices,
    products,
    recording,
    rounding,
    sorting,
    special,
    splitting,
    statistics,
    trigonometry,
)
from tinygrad_edu.ops.operands import (
    Operand,
    as_axis,
    promote,
    refuse_overriding,
    scale_first,
    torch_keywords,
)
from tinygrad_edu.size import Size, size_of

# Tensor has methods with the names of these types.
Bool: TypeAlias = bool
Int: TypeAlias = int
Float: TypeAlias = float


class Tensor(Value):
    """An n-dimensional array that can take part in automatic differentiation. Make one with `tensor(data)`."""

    __slots__ = ("__dict__", "__weakref__", "_grad", "_storage", "_view")

    _array: np.ndarray[Any, Any]  # the numbers
    _node: Op | None  # the op that made it, or a leaf's AccumulateGrad; None if it requires no gradient
    _grad: Tensor | None
    _storage: Storage  # shared with all tensors on the same memory
    _view: View | None  # for a view, the link to its base
    _leaf_node: AccumulateGrad | None = None  # kept while the tensor is frozen, with its hooks
    _retains_grad = False

    def __init__(self, *sizes_or_data: Any, device: Any = None) -> None:
        devices.require_cpu(device)
        self._node = self._grad = self._view = None
        if len(sizes_or_data) == 1 and isinstance(source := sizes_or_data[0], Tensor):
            alias = source[...]
            self._array = alias._array
            self._storage = alias._storage
            self._node = alias._node
            self._view = alias._view
        else:
            made = creation.from_sizes_or_data(sizes_or_data, dtypes.get_default_dtype())
            self._array, self._storage = made._array, made._storage

    def __init_subclass__(cls) -> None:
        refuse_overriding(cls)
        parents = [base for base in cls.__bases__ if issubclass(base, Tensor)]
        if parents == [Tensor] and not vars(cls).get("__module__", "").startswith("tinygrad_edu."):
            raise NotImplementedError(
                f"{cls.__name__}: subclasses of Tensor are not supported, since ops would return plain tensors. "
                "Hold a tensor in a class of your own, or subclass nn.Parameter."
            )

    # ---- Its place in the graph

    backward = passes.backward

    def _current_node(self) -> Any:
        if self._view is not None:
            self._view.catch_up(self)
        return self._node

    @property
    def requires_grad(self) -> Bool:
        """Whether operations on this tensor are recorded, so that it can be given a gradient."""
        return (self._node if self._view is None else self._current_node()) is not None

    @requires_grad.setter
    def requires_grad(self, wanted: Bool) -> None:
        if not self.is_leaf:
            raise RuntimeError(
                "you can only change requires_grad flags of leaf variables. To use a computed tensor "
                "without its history, use .detach()."
            )
        if not isinstance(wanted, Bool):
            raise RuntimeError("requires_grad must be a bool")
        if wanted and self._array.dtype.kind != "f":
            raise RuntimeError(
                f"only Tensors of floating point dtype can require gradients, and this one is {self.dtype}. "
                "Write 1.0 for 1, or convert it with .float()."
            )
        if wanted:
            node, array = self._leaf_node, self._array
            if node is None or node.shape != array.shape or node.dtype != array.dtype:
                self._leaf_node = AccumulateGrad(self)
                if node is not None and node.hooks:
                    Hooks.of(self._leaf_node).functions = node.hooks.functions
            self._view = None
        self._node = self._leaf_node if wanted else None

    def requires_grad_(self, requires_grad: Bool = True) -> Tensor:
        """Set `requires_grad`, and return the tensor."""
        if not (requires_grad and self.requires_grad):
            self.requires_grad = requires_grad
        return self

    @property
    def grad_fn(self) -> Op | None:
        """The node that computed this tensor, or None for a leaf."""
        node: Op | None = self._current_node()
        return reached(node) if node is not None and node.parents else None

    @property
    def is_leaf(self) -> Bool:
        """Whether the tensor is not the recorded result of an operation."""
        return (node := self._current_node()) is None or not node.parents

    @property
    def grad(self) -> Any:
        """The gradient that `backward` has added up here, or None. Only leaves keep one, unless asked."""
        if self._grad is None and not self._retains_grad and not self.is_leaf:
            message = (
                "The .grad attribute of a Tensor that is not a leaf Tensor is being accessed, and is None."
            )
            warnings.warn(f"{message} To keep it, call .retain_grad() before backward().", stacklevel=2)
        self._storage.grad_reads += 1  # so the mistake checks know that it is put to use
        return self._grad

    @grad.setter
    def grad(self, gradient: Tensor | None) -> None:
        if gradient is not None:
            if not isinstance(gradient, Tensor):
                raise TypeError(
                    f"assigned grad expected to be a Tensor or None, not {type(gradient).__name__}"
                )
            if gradient is self or (gradient.shape, gradient.dtype) != (self.shape, self.dtype):
                raise RuntimeError(
                    f"the gradient of a {self.dtype} tensor of shape {list(self.shape)} must be another "
                    f"such tensor, but this is {gradient.dtype} with shape {list(gradient.shape)}"
                )
        self._grad = gradient

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    @property
    def retains_grad(self) -> Bool:
        """Whether `retain_grad` was called on this computed tensor."""
        return self._retains_grad

    def retain_grad(self) -> None:
        """Keep this tensor's gradient in `.grad` even though it is not a leaf."""
        if not self.requires_grad:
            raise RuntimeError("can't retain_grad on Tensor that has requires_grad=False")
        if not self.is_leaf:
            self._retains_grad, Hooks.of(self._current_node()).retainer = True, weakref.ref(self)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook(grad)` when this tensor's gradient is complete. What it returns replaces the gradient."""
        if not self.requires_grad:
            raise RuntimeError("cannot register a hook on a tensor that doesn't require gradient")
        return RemovableHandle(Hooks.of(self._current_node()).functions, hook)

    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call `hook(tensor)` once this leaf's `.grad` has been added to."""
        if not (self.requires_grad and self.is_leaf):
            raise RuntimeError("only a leaf that requires a gradient can be given this hook")
        leaf = weakref.ref(self)
        return register_hook(self._current_node(), lambda *grads: hook(leaf()))  # type: ignore[arg-type]

    @property
    def _backward_hooks(self) -> dict[Int, Any] | None:
        return Hooks.of(self._current_node()).functions if self.requires_grad else None

    @_backward_hooks.setter
    def _backward_hooks(self, table: dict[Int, Any] | None) -> None:
        if self.requires_grad:
            Hooks.of(self._current_node()).functions = {} if table is None else table

    @staticmethod
    def _make_subclass(cls: Any, data: Tensor, require_grad: Bool = False) -> Any:
        made = data.detach().requires_grad_(require_grad)
        made.__class__ = cls
        return made

    def _is_view(self) -> Bool:
        return self._view is not None

    def detach(self) -> Tensor:
        """The same memory, cut off from the graph."""
        note_cut(self._storage, "detach()", self._node)
        if self._view is not None:
            self._storage.whole = splitting.whole_of(self)[1]
        return wrap(exposed(self), self._storage)

    def detach_(self) -> Tensor:
        """Cut this tensor off from the graph, in place."""
        if self._view is not None and not self.is_leaf:
            raise RuntimeError("Can't detach views in-place. Use detach() instead.")
        note_cut(self._storage, "detach()", self._node)
        self._node = self._view = None
        self._retains_grad = False
        return self

    @property
    def data(self) -> Tensor:
        """Like `detach()`, but autograd does not check writes made through it."""
        storage = Storage()
        storage.data_of = self._storage.data_of or self._storage
        note_cut(storage, ".data", self._node)
        return wrap(exposed(self), storage)

    @data.setter
    def data(self, new: Tensor) -> None:
        if not isinstance(new, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(new).__name__}")
        old, array = self._array, exposed(new)
        if array is old:
            return
        if self.requires_grad and array.dtype.kind != "f":
            raise RuntimeError("data set to a tensor that requires gradients must be floating point")
        changes_form = array.shape != old.shape or array.dtype != old.dtype
        if changes_form and not self.is_leaf:
            raise RuntimeError(
                "the .data of a computed tensor can only be set to one of the same shape and dtype"
            )
        door.write(functools.partial(setattr, self, "_array"), new)
        self._view, self._storage.own_layout, self._storage.channels_last = None, False, None
        self._storage.replacements += 1
        if changes_form and self._node is not None:
            self.requires_grad = True  # makes a node of the new shape and dtype

    @property
    def _version(self) -> Int:
        return self._storage.version

    @property
    def _base(self) -> Tensor | None:
        return None if self._view is None else self._view.base

    # ---- What it holds

    @property
    def shape(self) -> Size:
        """The size of each dimension."""
        return size_of(self._array.shape)

    def size(self, dim: Int | None = None, *, axis: Int | None = None) -> Any:
        """The shape, or the size of one dimension."""
        shape, dim = self._array.shape, axis if dim is None else dim
        if dim is None:
            return size_of(shape)
        if not shape:
            raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
        return shape[as_axis(dim, len(shape))]

    def dim(self) -> Int:
        """The number of dimensions."""
        return len(self._array.shape)

    @property
    def ndim(self) -> Int:
        """The number of dimensions."""
        return len(self._array.shape)

    @property
    def dtype(self) -> dtypes.dtype:
        """The type of the elements."""
        return dtypes.from_numpy_dtype(self._array.dtype)

    def element_size(self) -> Int:
        """The bytes that one element takes."""
        return self.dtype.itemsize

    itemsize = property(element_size)

    @property
    def nbytes(self) -> Int:
        """The bytes that all the elements take."""
        return Int(self._array.nbytes)

    def is_contiguous(self, memory_format: Any = None) -> Bool:
        """Whether the elements lie in order in memory. After a transpose they do not."""
        return Bool(self._storage.own_layout or self._array.flags.c_contiguous)

    def stride(self, dim: Int | None = None) -> Any:
        """How many elements apart in memory the neighbours along each dimension are."""
        array, span = exposed(self), 1
        strides: list[Int] = []
        for size, step in zip(array.shape[::-1], array.strides[::-1], strict=True):
            strides.insert(0, span if size == 1 and step == 0 else step // array.itemsize)  # as after x[None]
            span = size * strides[0]
        return tuple(strides) if dim is None else strides[as_axis(dim, self.ndim)]

    storage_offset = splitting.storage_offset

    def storage(self) -> Tensor:
        """All the elements that this tensor shares with its base, in the order that they lie in memory."""
        return splitting.memory_of(self).detach()

    def untyped_storage(self) -> splitting.UntypedStorage:
        """The place and size of `storage()`."""
        return splitting.UntypedStorage(self)

    def get_device(self) -> Int:
        """-1, which stands for the CPU."""
        return -1

    def data_ptr(self) -> Int:
        """The address of the first element."""
        return Int(exposed(self).ctypes.data)

    device = devices.CPU
    layout = strided
    is_cuda = is_mps = is_meta = False
    is_cpu = True
    is_sparse = False
    numel = nelement = composite.numel
    ndimension = dim
    is_floating_point = composite.is_floating_point
    is_complex = is_pinned = is_shared = composite.never

    # ---- Leaving for Python and NumPy, and changing type

    item = conversion.item
    tolist = conversion.tolist
    numpy = conversion.numpy
    to = conversion.to
    type = conversion.type_
    type_as = conversion.type_as
    cpu = conversion.cpu
    cuda = conversion.cuda
    pin_memory = conversion.pin_memory
    conj = conversion.cpu
    half = conversion.half
    float = conversion.float_
    double = conversion.double
    byte = conversion.byte
    char = conversion.char
    short = conversion.short
    int = conversion.int_
    long = conversion.long
    bool = conversion.bool_
    __bool__ = conversion.truth
    __index__ = conversion.index
    __array__ = conversion.as_numpy_array
    __array_wrap__ = conversion.from_numpy_result
    __array_priority__ = 1000  # so that NumPy leaves `np.float32(2) * x` to __rmul__
    __repr__ = printing.format_tensor
    __hash__ = object.__hash__

    def __float__(self) -> Float:
        return Float(conversion.scalar(self))

    def __int__(self) -> Int:
        return Int(conversion.scalar(self))

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 else object.__format__(self, spec)

    def __len__(self) -> Int:
        if not self._array.ndim:
            raise TypeError("len() of a 0-d tensor")
        return len(self._array)

    def __iter__(self) -> Iterator[Tensor]:
        if not self._array.ndim:
            raise TypeError("iteration over a 0-d tensor")
        return iter(splitting.unbind(self))

    def __reversed__(self) -> Tensor:
        return join.flip(self, 0)

    def __contains__(self, value: Operand) -> Bool:
        return Bool(compare.eq(self, value).any())

    def __getstate__(self) -> dict[str, Any]:
        extras = {
            name: value for name, value in vars(self).items() if name not in ("_leaf_node", "_retains_grad")
        }
        exposed(self)
        return {
            "array": door.read(np.asarray, self),
            "requires_grad": self.requires_grad,
            "attributes": extras,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._array, self._storage = state["array"], Storage()
        self._node = self._grad = self._view = None
        vars(self).update(state["attributes"])
        self.requires_grad = state["requires_grad"]

    def __deepcopy__(self, memo: dict[Int, Any]) -> Tensor:
        if not self.is_leaf:
            raise RuntimeError(
                "Only Tensors created explicitly by the user support deepcopy. Use .detach().clone()."
            )
        twin = memo[id(self)] = object.__new__(self.__class__)
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        twin._grad = copy.deepcopy(self._grad, memo)
        if self._view is not None and type(self._view.base) is Tensor and self._view.base.is_leaf:
            splitting.share_like(twin, self, copy.deepcopy(self._view.base, memo))
        return twin

    # ---- Operators

    def __add__(self, other: Operand) -> Tensor:
        return arithmetic.Add().apply(*promote(self, other))

    def __radd__(self, other: Operand) -> Tensor:
        return arithmetic.Add().apply(*promote(other, self))

    def __mul__(self, other: Operand) -> Tensor:
        return arithmetic.Mul().apply(*promote(self, other))

    def __rmul__(self, other: Operand) -> Tensor:
        return arithmetic.Mul().apply(*promote(other, self))

    def __rsub__(self, other: Operand) -> Tensor:
        return named("RsubBackward1", operators.subtract(other, self))

    def __rtruediv__(self, other: Operand) -> Tensor:
        return named("MulBackward0", operators.divide(other, self))

    def __rpow__(self, other: Operand) -> Tensor:
        return powers.pow(other, self)

    def __rfloordiv__(self, other: Operand) -> Tensor:
        return rounding.floor_divide(other, self)

    def __rmod__(self, other: Operand) -> Tensor:
        return rounding.remainder(other, self)

    def __rlshift__(self, other: Operand) -> Tensor:
        return compare.bitwise_left_shift(other, self)

    def __rrshift__(self, other: Operand) -> Tensor:
        return compare.bitwise_right_shift(other, self)

    def __pos__(self) -> Tensor:
        return self

    def __eq__(self, other: Any) -> Any:
        return compare.eq(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return compare.ne(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __delitem__(self, index: Any) -> None:
        raise TypeError("Tensor does not support deleting items. Select the ones to keep: x = x[keep].")

    __sub__ = operators.subtract
    __truediv__ = operators.divide
    __matmul__ = matrix_products.multiply
    __getitem__ = subscripts.getitem
    __setitem__ = subscripts.setitem

    # ---- Arithmetic

    add = scale_first(operators.add, "alpha", 1)
    subtract = sub = scale_first(operators.sub, "alpha", 1)
    multiply = mul = operators.mul
    __neg__ = negative = neg = operators.neg
    __pow__ = pow = powers.pow
    square = powers.square
    reciprocal = powers.reciprocal
    divide = true_divide = div = rounding.div
    __floordiv__ = floor_divide = rounding.floor_divide
    __mod__ = remainder = rounding.remainder
    fmod = rounding.fmod
    floor = rounding.floor
    ceil = rounding.ceil
    trunc = rounding.trunc
    round = rounding.round
    frac = rounding.frac
    sgn = sign = rounding.sign
    lerp = composite.lerp
    addcmul = scale_first(composite.addcmul, "value", 2)
    addcdiv = scale_first(composite.addcdiv, "value", 2)
    logaddexp = composite.logaddexp
    logit = composite.logit
    xlogy = composite.xlogy
    hypot = composite.hypot
    exp2 = composite.exp2
    deg2rad = composite.deg2rad
    rad2deg = composite.rad2deg

    # ---- Functions of each element

    exp = elementary.exp
    expm1 = elementary.expm1
    log = elementary.log
    log1p = elementary.log1p
    log2 = elementary.log2
    log10 = elementary.log10
    sqrt = elementary.sqrt
    rsqrt = elementary.rsqrt
    __abs__ = absolute = abs = elementary.abs
    sin = elementary.sin
    cos = elementary.cos
    tan = trigonometry.tan
    arcsin = asin = trigonometry.asin
    arccos = acos = trigonometry.acos
    arctan = atan = trigonometry.atan
    arctan2 = atan2 = trigonometry.atan2
    sinh = trigonometry.sinh
    cosh = trigonometry.cosh
    tanh = elementary.tanh
    arcsinh = asinh = trigonometry.asinh
    arccosh = acosh = trigonometry.acosh
    arctanh = atanh = trigonometry.atanh
    erf = special.erf
    erfc = special.erfc
    erfinv = special.erfinv
    lgamma = special.lgamma
    digamma = special.digamma
    relu = activations.relu
    sigmoid = activations.sigmoid
    softmax = activations.softmax
    log_softmax = activations.log_softmax

    # ---- Comparing and choosing

    eq = compare.eq
    not_equal = ne = compare.ne
    __lt__ = less = lt = compare.lt
    __le__ = less_equal = le = compare.le
    __gt__ = greater = gt = compare.gt
    __ge__ = greater_equal = ge = compare.ge
    __and__ = __rand__ = bitwise_and = compare.bitwise_and
    __or__ = __ror__ = bitwise_or = compare.bitwise_or
    __xor__ = __rxor__ = bitwise_xor = compare.bitwise_xor
    __lshift__ = bitwise_left_shift = compare.bitwise_left_shift
    __rshift__ = bitwise_right_shift = compare.bitwise_right_shift
    __invert__ = bitwise_not = compare.bitwise_not
    logical_and = compare.logical_and
    logical_or = compare.logical_or
    logical_xor = compare.logical_xor
    logical_not = compare.logical_not
    isnan = compare.isnan
    isinf = compare.isinf
    isfinite = compare.isfinite
    isclose = compare.isclose
    allclose = compare.allclose
    equal = compare.equal
    all = compare.all
    any = compare.any
    maximum = choose.maximum
    minimum = choose.minimum
    clip = clamp = choose.clamp
    clamp_min = choose.clamp_min
    clamp_max = choose.clamp_max
    masked_fill = choose.masked_fill
    nan_to_num = choose.nan_to_num
    tril = choose.tril
    triu = choose.triu

    # ---- Reducing, ordering and counting

    sum = reduce.sum
    mean = reduce.mean
    nansum = reduce.nansum
    nanmean = reduce.nanmean
    prod = reduce.prod
    amax = reduce.amax
    amin = reduce.amin
    logsumexp = reduce.logsumexp
    var = statistics.var
    std = statistics.std
    renorm = statistics.renorm
    dist = statistics.dist
    cov = statistics.cov
    corrcoef = statistics.corrcoef
    cumsum = cumulative.cumsum
    cumprod = cumulative.cumprod
    diff = cumulative.diff
    max = sorting.max
    min = sorting.min
    argmax = sorting.argmax
    argmin = sorting.argmin
    sort = sorting.sort
    argsort = sorting.argsort
    topk = sorting.topk
    median = sorting.median
    aminmax = reduce.aminmax
    kthvalue = sorting.kthvalue
    mode = sorting.mode
    cummax = sorting.cummax
    cummin = sorting.cummin
    quantile = sorting.quantile
    nonzero = counting.nonzero
    argwhere = counting.argwhere
    count_nonzero = counting.count_nonzero
    unique = counting.unique
    unique_consecutive = counting.unique_consecutive
    bincount = counting.bincount
    histogram = counting.histogram
    histc = counting.histc

    # ---- Matrices

    matmul = matrix_products.matmul
    mm = matrix_products.mm
    bmm = products.bmm
    mv = matrix_products.mv
    dot = matrix_products.dot
    ger = outer = matrix_products.outer
    inner = einsum.inner
    kron = products.kron
    cross = products.cross
    addmm = products.addmm
    addmv = products.addmv
    baddbmm = products.baddbmm
    diag = matrices.diag
    diag_embed = matrices.diag_embed
    trace = matrices.trace
    det = matrices.det
    logdet = matrices.logdet
    slogdet = matrices.slogdet
    matrix_power = matrices.matrix_power
    svd = decompositions.svd_with_v
    inverse = matrices.inv
    pinverse = matrices.pinv

    # ---- Rearranging

    clone = views.clone
    contiguous = views.contiguous
    view = views.view
    resize = reshape = views.reshape
    flatten = views.flatten
    ravel = views.ravel
    unflatten = views.unflatten
    squeeze = views.squeeze
    unsqueeze = views.unsqueeze
    permute = views.permute
    swapdims = transpose = views.transpose
    swapaxes = views.swapaxes
    t = views.t
    moveaxis = movedim = views.movedim
    broadcast_to = expand = views.expand
    narrow = splitting.narrow
    select = splitting.select
    tensor_split = splitting.tensor_split
    chunk = splitting.chunk
    unbind = splitting.unbind
    unfold = splitting.unfold
    as_strided = splitting.as_strided
    diagonal = splitting.diagonal
    flip = join.flip
    flipud = join.flipud
    fliplr = join.fliplr
    rot90 = join.rot90
    roll = join.roll
    repeat = join.repeat
    tile = join.tile
    repeat_interleave = join.repeat_interleave
    gather = gather_scatter.gather
    take = gather_scatter.take
    take_along_dim = gather_scatter.take_along_dim
    scatter = gather_scatter.scatter
    scatter_add = gather_scatter.scatter_add
    index_select = gather_scatter.index_select
    index_add = gather_scatter.index_add
    index_fill = gather_scatter.index_fill
    index_copy = gather_scatter.index_copy
    index_put = gather_scatter.index_put
    masked_scatter = gather_scatter.masked_scatter
    masked_select = gather_scatter.masked_select

    # ---- Making others like it

    new_zeros = new_empty = creation.new_zeros
    new_ones = creation.new_ones
    new_full = creation.new_full
    new_tensor = creation.new_tensor
    bernoulli = random.bernoulli
    multinomial = random.multinomial

    # ---- In place

    __iadd__ = in_place.iadd
    __isub__ = in_place.isub
    __imul__ = in_place.imul
    __itruediv__ = in_place.idiv
    add_ = scale_first(in_place.add_, "alpha", 1)
    subtract_ = sub_ = scale_first(in_place.sub_, "alpha", 1)
    multiply_ = mul_ = in_place.mul_
    divide_ = true_divide_ = div_ = in_place.div_
    copy_ = in_place.copy_
    fill_ = in_place.fill_
    zero_ = in_place.zero_
    fill_diagonal_ = in_place.fill_diagonal_
    apply_ = in_place.apply_
    resize_ = in_place.resize_
    resize_as_ = in_place.resize_as_
    uniform_ = random.uniform_
    normal_ = random.normal_
    log_normal_ = random.log_normal_
    bernoulli_ = random.bernoulli_
    exponential_ = random.exponential_
    random_ = random.random_
    __ipow__ = pow_ = in_place_form(pow)
    __ifloordiv__ = floor_divide_ = in_place_form(floor_divide)
    __imod__ = remainder_ = in_place_form(remainder)
    __iand__ = bitwise_and_ = in_place_form(bitwise_and)
    __ior__ = bitwise_or_ = in_place_form(bitwise_or)
    __ixor__ = bitwise_xor_ = in_place_form(bitwise_xor)
    negative_ = neg_ = in_place_form(neg)
    square_ = in_place_form(square)
    reciprocal_ = in_place_form(reciprocal)
    floor_ = in_place_form(floor)
    ceil_ = in_place_form(ceil)
    round_ = in_place_form(round)
    sgn_ = sign_ = in_place_form(sign)
    exp_ = in_place_form(exp)
    log_ = in_place_form(log)
    sqrt_ = in_place_form(sqrt)
    absolute_ = abs_ = in_place_form(abs)
    sin_ = in_place_form(sin)
    cos_ = in_place_form(cos)
    tanh_ = in_place_form(tanh)
    relu_ = in_place_form(relu)
    sigmoid_ = in_place_form(sigmoid)
    lerp_ = in_place_form(lerp)
    addcmul_ = in_place_form(addcmul)
    addcdiv_ = in_place_form(addcdiv)
    clip_ = clamp_ = in_place_form(clamp)
    clamp_min_ = in_place_form(clamp_min)
    clamp_max_ = in_place_form(clamp_max)
    masked_fill_ = in_place_form(masked_fill)
    nan_to_num_ = in_place_form(nan_to_num)
    tril_ = in_place_form(tril)
    triu_ = in_place_form(triu)
    scatter_ = in_place_form(scatter)
    scatter_add_ = in_place_form(scatter_add)
    index_add_ = in_place_form(index_add)
    index_fill_ = in_place_form(index_fill)
    index_copy_ = in_place_form(index_copy)
    index_put_ = in_place_form(index_put)
    masked_scatter_ = in_place_form(masked_scatter)
    addmm_ = in_place_form(addmm)
    renorm_ = in_place_form(renorm)
    cumsum_ = in_place_form(cumsum)
    rsqrt_ = in_place_form(rsqrt)
    log1p_ = in_place_form(log1p)
    erfinv_ = in_place_form(erfinv)
    trunc_ = in_place_form(trunc)
    fmod_ = in_place_form(fmod)
    eq_ = in_place_form(eq)
    not_equal_ = ne_ = in_place_form(ne)
    less_ = lt_ = in_place_form(lt)
    less_equal_ = le_ = in_place_form(le)
    greater_ = gt_ = in_place_form(gt)
    greater_equal_ = ge_ = in_place_form(ge)
    logical_and_ = in_place_form(logical_and)
    logical_or_ = in_place_form(logical_or)
    logical_not_ = in_place_form(logical_not)
    tan_ = in_place_form(tan)
    arcsin_ = asin_ = in_place_form(asin)
    arccos_ = acos_ = in_place_form(acos)
    arctan_ = atan_ = in_place_form(atan)
    arctan2_ = atan2_ = in_place_form(atan2)
    sinh_ = in_place_form(sinh)
    cosh_ = in_place_form(cosh)
    arcsinh_ = asinh_ = in_place_form(asinh)
    arccosh_ = acosh_ = in_place_form(acosh)
    arctanh_ = atanh_ = in_place_form(atanh)
    exp2_ = in_place_form(exp2)
    expm1_ = in_place_form(expm1)
    log2_ = in_place_form(log2)
    log10_ = in_place_form(log10)
    logit_ = in_place_form(logit)
    erf_ = in_place_form(erf)
    erfc_ = in_place_form(erfc)
    lgamma_ = in_place_form(lgamma)
    digamma_ = in_place_form(digamma)
    frac_ = in_place_form(frac)
    deg2rad_ = in_place_form(deg2rad)
    rad2deg_ = in_place_form(rad2deg)
    hypot_ = in_place_form(hypot)
    xlogy_ = in_place_form(xlogy)
    cumprod_ = in_place_form(cumprod)
    addmv_ = in_place_form(addmv)
    baddbmm_ = in_place_form(baddbmm)
    logical_xor_ = in_place_form(logical_xor)
    bitwise_not_ = in_place_form(bitwise_not)
    __ilshift__ = bitwise_left_shift_ = in_place_form(bitwise_left_shift)
    __irshift__ = bitwise_right_shift_ = in_place_form(bitwise_right_shift)
    squeeze_ = reshaping_in_place(squeeze)
    unsqueeze_ = reshaping_in_place(unsqueeze)
    swapdims_ = transpose_ = reshaping_in_place(transpose)
    swapaxes_ = reshaping_in_place(swapaxes)
    t_ = reshaping_in_place(t)

    @property
    def T(self) -> Tensor:
        """The dimensions in reverse order: for a matrix, its transpose."""
        return views.Permute(range(self.ndim)[::-1]).apply(self)

    @property
    def mT(self) -> Tensor:
        """The last two dimensions, swapped."""
        if self.ndim == 1:
            raise RuntimeError("mT is only supported on matrices or batches of matrices, not on a vector")
        return views.transpose(self, -2, -1) if self.ndim else self

    real = property(__pos__)
    H = T  # with no complex numbers, the conjugate transpose is the transpose

    def split(self, split_size: Any, dim: Int = 0) -> tuple[Tensor, ...]:
        """Cut into parts of one size (the last may be shorter), or of the listed sizes."""
        return splitting.split(self, split_size, dim)

    @torch_keywords
    def norm(self, p: Any = "fro", dim: Any = None, keepdim: Bool = False, dtype: Any = None) -> Tensor:
        """The p-norm of all elements, or along `dim`. The default is the Euclidean length."""
        return statistics.norm(self, p, dim, keepdim, dtype=dtype)

    def view_as(self, other: Tensor) -> Tensor:
        """`view`, with the shape of `other`."""
        return views.view(self, other.shape)

    def reshape_as(self, other: Tensor) -> Tensor:
        """`reshape`, with the shape of `other`."""
        return views.reshape(self, other.shape)

    def expand_as(self, other: Tensor) -> Tensor:
        """`expand`, to the shape of `other`."""
        return views.expand(self, other.shape)

    def where(self, condition: Tensor, other: Operand) -> Any:
        """This tensor where `condition` holds, and `other` elsewhere."""
        return choose.where(condition, self, other)

    def new(self, *sizes_or_data: Any, device: Any = None) -> Tensor:
        """A tensor of this dtype, from sizes or from data."""
        return creation.new_leaf(creation.from_sizes_or_data(sizes_or_data, self.dtype), device)


_COMPARABLE: Any = (Tensor, Int, Float, np.number, np.bool_, np.ndarray)


# The engine imports neither this class nor the ops, so both are handed down to it.
door.registered.tensor_type = Tensor
traced.rules.update(recording.RULES)
