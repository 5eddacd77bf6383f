"""Watches each forward pass of a model's body, and the gradient that comes back to it.

Labels are popped, shifted or fused away before any hook could see them. The judge reads them from it.
"""

from __future__ import annotations

import inspect
import itertools
import sys
import threading
import weakref
from typing import Any

from tunefork_drivers.trace import array

from . import anatomy, batches, record, steps
from .patching import after_import, around

KEY = "_tunefork_model"  # of a body, which DataParallel's replicas then have too

_models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_numbers = itertools.count()
_backward_calls = [0]
_thread = threading.local()


def _adopt(model: Any) -> None:
    """Inner models are built first, so a body ends up as the outermost one's."""
    if (body := anatomy.body_of(model)) is None:
        return
    _models[number := next(_numbers)] = model
    vars(body)[KEY] = number, anatomy.head_of(model)
    if _note_embedded not in (embedding := anatomy.embedding_of(model))._forward_hooks.values():
        embedding.register_forward_hook(_note_embedded)
    kind = anatomy.library_class(model)
    if anatomy.head_of(model) == "classifier" and not vars(kind).get("_tunefork_watched"):
        around(kind, "forward")(_classify)
        kind._tunefork_watched = True


def _note_embedded(_: Any, arguments: tuple[Any, ...], embedded: Any) -> None:
    """Under prompt tuning, the body is given no tokens."""
    if arguments:
        _thread.embedded = arguments[0], embedded.detach()


def _classify(forward: Any, *arguments: Any, **options: Any) -> Any:
    _thread.pending = None
    output = forward(*arguments, **options)
    if _thread.pending is not None:
        logits = (
            output["logits"] if hasattr(output, "keys") else next(own for own in output if own.dim() == 2)
        )
        _await_gradient(_thread.pending, logits)
    return output


def _call(call: Any, body: Any, *arguments: Any, **options: Any) -> Any:
    number, head = vars(body).get(KEY, (None, ""))
    if number is None or not sys.modules["torch"].is_grad_enabled():
        return call(body, *arguments, **options)
    model = _models.get(number, body)
    steps.forward_begins()
    given = {**dict(zip(list(inspect.signature(type(body).forward).parameters)[1:], arguments)), **options}
    record.note_caller("forward")
    output = call(body, *arguments, **options)
    with record.own_work("read the model's inputs"):
        seen = _inputs_of(given, output[0])
    seen["model"], seen["training"] = model, body.training
    seen["cached"] = getattr(output, "past_key_values", None) is not None
    if head == "classifier":
        _thread.pending = seen
    else:
        if not output[0].requires_grad and _only_head_trains(model, head):
            output[0].requires_grad_()
        _await_gradient(seen, output[0])
    _cut_side_outputs(output)
    return output


def _only_head_trains(model: Any, head: str) -> bool:
    if head == "causal":
        return any(own.requires_grad for own in model.get_output_embeddings().parameters())
    return not any(own.requires_grad for own in anatomy.body_of(model).parameters())


def _inputs_of(given: Any, hidden: Any) -> dict[str, Any]:
    torch = sys.modules["torch"]
    tokens, embedded = given.get("input_ids"), given.get("inputs_embeds")
    seen: dict[str, Any] = {"device": hidden.device.index or 0, "obstacle": ""}
    if tokens is None:
        tokens, plain = vars(_thread).get("embedded", [None, None])
        if (
            tokens is None
            or embedded is None
            or not torch.equal(embedded[:, -tokens.shape[1] :].cpu(), plain.cpu())
        ):
            return {
                **seen,
                "obstacle": "its model is given embeddings that are not those of its tokens, as of images",
            }
    if given.get("encoder_hidden_states") is not None or tokens.dim() != 2 or hidden.dim() != 3:
        return {**seen, "obstacle": "its model is an encoder-decoder, or does not read rows of tokens"}
    width = tokens.shape[1]
    seen["input_ids"] = tokens.tolist()
    for name in ("attention_mask", "position_ids", "token_type_ids"):
        if torch.is_tensor(values := given.get(name)) and values.dim() == 2:
            seen[name] = values[:, -width:].expand_as(tokens).long().tolist()
    if torch.is_tensor(ends := given.get("cu_seq_lens_q")) and len(tokens) == 1:
        seen["starts"] = [ends.tolist()[:-1]]
    mask: Any = given.get("attention_mask")
    mask = mask.get("full_attention") if isinstance(mask, dict) else mask
    if torch.is_tensor(mask) and mask.dim() == 4:
        visible = (mask if mask.dtype == torch.bool else mask == 0)[:, 0, -width:, -width:].expand(
            len(tokens), -1, -1
        )
        seen["attention_mask"] = visible.diagonal(0, 1, 2).long().tolist()
        seen["starts"] = [((~row).nonzero().flatten() + 1).tolist() for row in visible.diagonal(-1, 1, 2)]
        seen["has_own_mask"] = True
    return seen


def _await_gradient(seen: dict[str, Any], output: Any) -> None:
    if not output.requires_grad:
        return
    epoch = batches.Epoch.latest
    seen.update(epoch=epoch, wrappers=_callers(), output=array(output))
    steps.forward_ends(seen)

    def on_gradient(gradient: Any) -> None:
        if gradient is not None:
            steps.backward_reaches(seen, array(gradient), _backward_calls[0])

    output.register_hook(on_gradient)


def _callers() -> list[Any]:
    """The modules whose forward passes are running, the outermost last."""
    frame: Any = sys._getframe()
    modules = []
    while frame := frame.f_back:
        if frame.f_code.co_name == "_call_impl":
            modules.append(frame.f_locals["self"])
    return modules


def _cut_side_outputs(output: Any) -> None:
    """A loss on them would reach the weights unseen."""

    def cut(tensor: Any, what: str) -> Any:
        if not getattr(tensor, "requires_grad", False) or tensor is output[0]:
            return tensor

        def drop(gradient: Any) -> Any:
            if gradient is not None and gradient.any():
                record.changed(what, "its gradient was left out")
            return None if gradient is None else gradient * 0

        alias = tensor.view_as(tensor)
        alias.register_hook(drop)
        return alias

    for key, what in (
        ("router_logits", "the load-balancing loss"),
        ("hidden_states", "a loss on inner layers"),
    ):
        if isinstance(tensors := getattr(output, key, None), tuple):
            output[key] = tuple(cut(own, what) for own in tensors)


@after_import("transformers.modeling_utils")
def _patch_models(module: Any) -> None:
    around(module.PreTrainedModel, "__call__")(_call)

    @around(module.PreTrainedModel, "post_init", "__setstate__", "resize_token_embeddings")
    def adopt(finish: Any, model: Any, *arguments: Any, **options: Any) -> Any:
        result = finish(model, *arguments, **options)
        _adopt(model)
        return result


@after_import("torch")
def _patch_torch(torch: Any) -> None:
    @around(torch.nn.Embedding, "__call__")
    def note_tokens(embed: Any, table: Any, *arguments: Any, **options: Any) -> Any:
        tokens: Any = arguments[0] if arguments else options.get("input")
        is_plain = type(table).forward is torch.nn.Embedding.forward and torch.is_tensor(tokens)
        if is_plain and not tokens.is_meta and tokens.numel() and tokens.max() >= table.num_embeddings:
            record.facts["beyond_table"] = {"id": int(tokens.max()), "rows": table.num_embeddings}
        return embed(table, *arguments, **options)

    @around(torch.autograd, "backward")
    def count(backward: Any, *arguments: Any, **options: Any) -> Any:
        if torch._C._current_graph_task_id() == -1:  # and not that of reentrant checkpointing
            _backward_calls[0] += 1
            steps.backward_begins()
            record.note_caller("backward")
        return backward(*arguments, **options)

    @around(torch.nn.functional, "cross_entropy")
    def note_loss(cross_entropy: Any, input: Any, *arguments: Any, **options: Any) -> Any:
        if input.requires_grad:
            record.note_caller("loss", directly=True)
            _note_labels(arguments[0] if arguments else options["target"])
            node = input.grad_fn
            while (
                node is not None and len(node.next_functions) == 1 and not node.name().startswith("Softmax")
            ):
                node = node.next_functions[0][0] if _only_moves_values(node.name()) else None
            if node is not None and node.name().startswith("Softmax"):
                record.facts["softmax_before_loss"] = True
        return cross_entropy(input, *arguments, **options)


def _note_labels(labels: Any) -> None:
    """Where they travel between GPUs, those of the first loss, beside those that the loader gave."""
    if record.facts.get("copies") and "labels" not in record.facts and not labels.is_floating_point():
        record.facts["labels"] = {"sent": batches.recent_labels(), "arrived": labels.cpu().unique().tolist()}


def _only_moves_values(operation: str) -> bool:
    moves = (
        "View",
        "UnsafeView",
        "Reshape",
        "Slice",
        "Clone",
        "Transpose",
        "Permute",
        "ToCopy",
        "Index",
        "Alias",
    )
    return operation.startswith(moves)
