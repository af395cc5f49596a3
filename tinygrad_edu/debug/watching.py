"""`run --check`: watching a whole program for what may be meant, to report it once at the end."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from tinygrad_edu.autograd.mode import mode
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.source import Source, user_source
from tinygrad_edu.autograd.support.storage import Storage
from tinygrad_edu.debug import graph, suspicions
from tinygrad_edu.debug.formatting import count, listing, shape_text
from tinygrad_edu.debug.naming import Names
from tinygrad_edu.debug.suspicions import Finding
from tinygrad_edu.debug.training_mode import TrainingModeUses
from tinygrad_edu.mistakes.activity import changes, is_parameter, latest, step_watchers
from tinygrad_edu.nn import Module
from tinygrad_edu.tensor import Tensor

_OFTEN = 3  # times, before something counts as the program's habit


@dataclass
class _Use:
    """One parameter of an optimizer, and how often it has been computed with."""

    storage: Storage
    source: Source
    changes: int
    times: int = 0
    resets: int = 0  # of its optimizer


class Watch:
    """Within a `with` block, looks at all that passes the door, at each backward pass and at each step."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, Any], Finding] = {}
        self._tests = TrainingModeUses()
        self._masked: tuple[Array, Sequence[Array], str, Source] | None = None  # the latest sum or product
        self._models: list[Module] = []  # that the latest pass went through
        self._uses: dict[int, _Use] = {}  # by optimizer, as are the steps
        self._steps = Counter[int]()
        self._stepped_by: WeakKeyDictionary[Storage, int] = WeakKeyDictionary()
        self._restarts = Counter[tuple[Source, bool]]()
        self._has_other_leaves = False
        self._plain_weights: dict[Storage, tuple[Any, int]] = {}  # each with its node and its changes so far
        self._first_steps = Counter[Source]()

    def __enter__(self) -> Watch:
        self._check_pass = door.registered.check_pass
        door.registered.check_pass = self._after_pass
        door.onlookers.append(self._passing)
        step_watchers.append(self._before_step)
        return self

    def __exit__(self, *exception: object) -> None:
        door.registered.check_pass = self._check_pass
        door.onlookers.remove(self._passing)
        step_watchers.remove(self._before_step)

    def findings(self) -> list[Finding]:
        """All that has been noticed, each thing once."""
        return list(
            dict.fromkeys(
                [
                    *self._found.values(),
                    *self._tests.findings(),
                    *self._never_stepped(),
                    *self._never_trained(),
                    *self._never_kept(),
                ]
            )
        )

    def report(self) -> str:
        """The findings, as text for a terminal."""
        if not (findings := self.findings()):
            return "--check found nothing."
        wrapper = textwrap.TextWrapper(
            110, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        heading = f"--check found {count(len(findings), 'thing')} to look at. Any of them may be meant."
        return "\n".join([heading, *(wrapper.fill(f"[{kind}] {message}") for kind, message in findings)])

    def _note(self, findings: Iterable[Finding], key: Any) -> None:
        for finding in findings:
            self._found.setdefault((finding.kind, key), finding)

    def _passing(self, passage: door.Passage) -> None:
        if passage.kind not in ("forward", "compute", "write"):
            return
        name = getattr(passage.function, "__name__", type(passage.function).__name__)
        self._tests.passing(name, passage)
        if name in ("equal", "not_equal", "Sub"):
            self._check_column_against_row(name, *passage.operands)
        elif name in ("Add", "Mul", "Div", "add", "copyto"):  # the last two are parts of +=
            self._follow_mask(name, passage)
        elif name == "Softmax" and self._masked and np.may_share_memory(passage.arrays[0], self._masked[0]):
            _, arrays, op, source = self._masked
            if any(map(suspicions.is_yes_or_no, arrays)):
                self._note([suspicions.float_mask(op, graph.quote(source))], source)
        for x in passage.operands if mode.grad_enabled and passage.kind == "forward" else ():
            if isinstance(x, Tensor) and (optimizer := (storage := x._storage).optimized) and x._node:
                if optimizer not in self._uses:
                    self._uses[optimizer] = _Use(storage, user_source(), changes(storage))
                self._uses[optimizer].times += self._uses[optimizer].storage is storage

    def _check_column_against_row(self, name: str, a: Any, b: Any) -> None:
        if not (isinstance(a, Tensor) and isinstance(b, Tensor)) or a._storage is b._storage:
            return  # a tensor against itself is a table of pairs
        if a.ndim * b.ndim != 2 or not 1 < a.numel() == b.numel() == len(a) == len(b):
            return
        if name == "Sub" and mode.grad_enabled and (a.requires_grad or b.requires_grad):
            return  # the warnings judge that one, by what it is used for
        message = (
            f"Shapes {shape_text(a.shape)} and {shape_text(b.shape)} are compared at {graph.quote(user_source())}. "
            f"They broadcast to [{len(a)}, {len(a)}], so an accuracy or an error made from that sets every "
            "prediction against every label. Give them one shape, with .squeeze(-1) on the column."
        )
        self._note([Finding("column against row", message)], user_source())

    def _follow_mask(self, name: str, passage: door.Passage) -> None:
        first, second = passage.arrays[:2]
        result = first if passage.kind == "write" else passage.result
        scaled_or_stored = second if name == "copyto" else None if np.ndim(second) else first
        if self._masked and scaled_or_stored is self._masked[0]:
            self._masked = result, *self._masked[1:]
        elif name.title() in ("Add", "Mul") and np.ndim(result) > 1:
            self._masked = result, passage.arrays, name.title(), user_source()

    def _after_pass(self, loss: Tensor, seed: Array, visited: list[Op]) -> None:
        self._check_pass(loss, seed, visited)
        self._tests.after_pass(loss)
        outermost = (modules[-1] for node in visited if node.scope and (modules := [*graph.modules_of(node)]))
        self._models = list({id(model): model for model in outermost}.values())
        leaves = [(node, leaf) for node in latest.leaves if (leaf := node.leaf()) is not None]
        self._has_other_leaves |= len(leaves) < len(latest.leaves) or not all(
            is_parameter(leaf) or leaf._storage.optimized for _, leaf in leaves
        )
        self._has_other_leaves |= any(node.hooks for node in visited)  # a gradient is taken on the way
        self._note(suspicions.softmax_down_the_batch(visited), user_source())
        self._look_for_strays(visited)
        if use := self._uses.get(latest.reset_by):
            use.resets += 1
        new = [node for node, leaf in leaves if node.reached == 1 and leaf.ndim > 1]
        if any(
            node.leaf()._array.min(initial=np.inf) == node.leaf()._array.max(initial=-np.inf) for node in new
        ):
            where = f"In the backward pass at {graph.quote(user_source())}: "
            found = suspicions.equal_weights(visited, Names(visited))
            self._note((each._replace(message=where + each.message) for each in found), user_source())

    def _look_for_strays(self, visited: list[Op]) -> None:
        """Weights that no model or optimizer knows of. A first operand is taken to be data."""
        for node in visited:
            for leaf in filter(None, node.parents[1:]):
                if suspicions.is_from_a_dropped_layer(leaf, node) and next(graph.modules_of(node), None):
                    message = (
                        f"The layer at {graph.quote(node.source)} is made anew for each pass, so its parameters "
                        "and any running statistics are lost each time. Make it once, in __init__."
                    )
                    self._note([Finding("not a parameter", message)], node.source)
                elif (
                    (tensor := graph.leaf_of(leaf)) is not None
                    and not is_parameter(tensor)
                    and vars(leaf).get("reached", 0) > 1
                ):
                    self._plain_weights.setdefault(tensor._storage, (leaf, changes(tensor._storage)))

    def _never_trained(self) -> Iterator[Finding]:
        for storage, (leaf, before) in self._plain_weights.items() if self._steps else ():
            cared_for = storage.optimized or storage.grad_reads or changes(storage) != before
            if leaf.reached >= _OFTEN and not cared_for:
                yield Finding(
                    "not optimized",
                    f"The tensor made at {graph.quote(leaf.source)} gets a gradient at each pass, but nothing "
                    "updates it. To train it, give it to the optimizer. Otherwise it needs no requires_grad.",
                )

    def _before_step(self, optimizer: Any, parameters: Sequence[Tensor]) -> None:
        identity, source = optimizer._checks.identity, user_source()
        self._steps[identity] += 1
        trained = {parameter for parameter in parameters if parameter._grad is not None}
        for model in self._models:
            if not model.training and not trained.isdisjoint(model.parameters()):
                found = suspicions.evaluation_mode(model)
                where = f"At the step at {graph.quote(source)}, "
                self._note((each._replace(message=where + each.message) for each in found), source)
            if self._steps[identity] == _OFTEN and model.training:
                self._note(self._left_out(model, trained, identity), id(model))
        if self._steps[identity] == 1 and parameters:
            self._check_restart(optimizer, parameters, source)

    @staticmethod
    def _left_out(model: Module, trained: set[Tensor], made_at: int) -> Iterator[Finding]:
        """Parameters that joined a model after its optimizer was made."""
        named = dict(model.named_parameters())
        judges = {p for layer in model.modules() if not layer.training for p in layer.parameters()}
        later = [
            name
            for name, each in named.items()
            if each._grad is not None
            and each not in judges
            and not each._storage.grad_reads
            and not each._storage.optimized
            and each._node
            and each._node.number > made_at
        ]
        if later and not trained.isdisjoint(named.values()):
            yield Finding(
                "not optimized",
                f"No optimizer holds {listing(later)} of {type(model).__name__}, made at "
                f"{graph.quote(named[later[0]]._current_node().source)} after the optimizer was. "
                "To train that part too, make the optimizer last.",
            )

    def _check_restart(self, optimizer: Any, parameters: Sequence[Tensor], source: Source) -> None:
        """A new optimizer's first step: has it taken over these parameters from another?"""
        before = self._stepped_by.get(parameters[0]._storage)
        self._stepped_by[parameters[0]._storage] = optimizer._checks.identity
        every_step = before is not None and self._steps[before] == 1
        has_memory = type(optimizer).__name__ != "SGD" or optimizer.param_groups[0]["momentum"]
        self._first_steps[source] += before is None
        if before is None or not (every_step or has_memory):
            return
        self._restarts[source, every_step] += 1
        if self._restarts[source, every_step] == _OFTEN:
            message = (
                f"The optimizer that steps at {graph.quote(source)} is made afresh "
                f"{'for every step' if every_step else 'again and again'}, for the same parameters. Each time it "
                "forgets any momentum, running averages and changes of learning rate. Make it once, before the loop."
            )
            self._note([Finding("new optimizer", message)], source)

    def _never_kept(self) -> Iterator[Finding]:
        for source, times in self._first_steps.items():
            if times >= _OFTEN and max(self._steps.values()) == 1:
                yield Finding(
                    "new optimizer",
                    f"Each step at {graph.quote(source)} is the first for a new model and a new optimizer, so "
                    "nothing that is learned is kept. Make both once, before the loop.",
                )

    def _never_stepped(self) -> Iterator[Finding]:
        nothing_moved = not self._steps and all(
            changes(use.storage) == use.changes for use in self._uses.values()
        )
        for optimizer, use in self._uses.items():
            untouched = changes(use.storage) == use.changes and not use.storage.grad_reads
            meant_to_train = use.resets >= _OFTEN or nothing_moved
            if optimizer in self._steps or self._has_other_leaves or use.times < _OFTEN:
                continue
            if untouched and meant_to_train:
                yield Finding(
                    "never stepped",
                    f"An optimizer holds the parameters that are used at {graph.quote(use.source)}, but it never "
                    "took a step, so they never changed. A training loop needs loss.backward() and optimizer.step().",
                )
