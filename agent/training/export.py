"""Turns a PyTorch module into a graph that ships, leaving out the weights that it borrows."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx_ir as ir
import torch
from onnx_ir.passes import common as passes
from onnxscript import optimizer
from torch import Tensor, nn

from ...core.errors import FovealError
from ...drivers.files import write_whole
from ..networks.checkpoints import CHECKPOINTS, located
from ..networks.pretrained import BORROWED_FILE, Runner

_TOLERANCE = 0.02  # of an output's largest value; half precision costs about a twentieth of that


def borrowed_weights(name: str) -> dict[str, Tensor]:
    """The makers' tensors for the network of that name, as `load_state_dict` takes them."""
    from safetensors.torch import load_file

    return load_file(located(CHECKPOINTS[name]))


def export_graph(
    name: str, module: nn.Module, examples: Sequence[Tensor], path: Path, free_axes: Sequence[Sequence[int]] = ()
) -> None:
    """A tensor that is, bit for bit, in the checkpoint of network `name` is borrowed; the rest go into the file.

    `free_axes` lists, for each input, the axes that may have any size. The examples must be longer than 1 along them.
    """
    checkpoint = located(CHECKPOINTS[name])
    shapes = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free_axes) or None
    program = torch.onnx.export(module.eval(), tuple(examples), dynamic_shapes=shapes, optimize=False, verbose=False)
    assert program is not None
    model = program.model
    with _borrowed_set_aside(model.graph, _offsets_by_digest(checkpoint)):
        optimizer.optimize(model)
        _pool_instead_of_averaging(model.graph)
        passes.RemoveUnusedNodesPass()(model)
        _halve_precision(model.graph)
    passes.ClearMetadataAndDocStringPass()(model)  # stack traces, with this computer's paths
    for number, value in enumerate(value for node in model.graph for value in node.outputs):
        value.metadata_props.clear()
        if not value.is_graph_output():
            value.name, value.shape, value.type = f"v{number}", None, None
    for value in (*model.graph.inputs, *model.graph.initializers.values()):
        value.metadata_props.clear()
    for node in model.graph:
        node.name = None

    graph = ir.to_proto(model).SerializeToString()
    with TemporaryDirectory(prefix="foveal-") as folder:
        (draft := Path(folder, path.name)).write_bytes(graph)
        _check_agrees(Runner(draft, checkpoint), module, examples)
    write_whole(path, graph, is_own=lambda content: BORROWED_FILE.encode() in content)


def _offsets_by_digest(checkpoint: Path) -> dict[bytes, int]:
    """A safetensors file is the length of its JSON header in 8 bytes, the header, and the tensors."""
    content = memoryview(checkpoint.read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(bytes(content[8:start]))
    spans = [entry["data_offsets"] for key, entry in header.items() if key != "__metadata__"]
    return {hashlib.sha256(content[start + first : start + end]).digest(): start + first for first, end in spans}


@contextmanager
def _borrowed_set_aside(graph: ir.Graph, offsets: Mapping[bytes, int]) -> Iterator[None]:
    """Meanwhile they are inputs, so that none is folded into a tensor that ships. Then they refer to their file."""
    borrowed = {}
    for name, value in list(graph.initializers.items()):
        tensor = value.const_value
        assert tensor is not None
        if (offset := offsets.get(hashlib.sha256(tensor.tobytes()).digest())) is not None:
            shape = ir.Shape(tensor.shape.numpy())
            borrowed[value] = ir.ExternalTensor(
                BORROWED_FILE, offset, tensor.nbytes, tensor.dtype, shape=shape, name=name
            )
            del graph.initializers[name]
            value.const_value = None
            graph.inputs.append(value)
    yield
    for value, reference in borrowed.items():
        graph.inputs.remove(value)
        if value.uses():
            value.const_value = reference
            graph.register_initializer(value)


def _pool_instead_of_averaging(graph: ir.Graph) -> None:
    """The same sum, but ONNX Runtime need not leave the blocked layout of its fast convolutions for it."""
    for node in graph:
        if node.op_type == "ReduceMean" and len(node.inputs) == 2 and node.attributes.get_int("keepdims") != 0:
            maps, axes = node.inputs
            is_of_maps = maps is not None and maps.shape is not None and len(maps.shape) == 4
            if is_of_maps and axes and axes.const_value and sorted(axes.const_value.numpy() % 4) == [2, 3]:
                node.op_type = "GlobalAveragePool"
                node.attributes.clear()
                node.resize_inputs(1)


def _halve_precision(graph: ir.Graph) -> None:
    for name, value in graph.initializers.items():
        tensor = value.const_value
        if tensor and tensor.dtype == ir.DataType.FLOAT and sum(side > 1 for side in tensor.shape.numpy()) > 1:
            # Vectors stay as they are: they are small, and a variance may be too small for half precision.
            cast = ir.node("Cast", [value], {"to": ir.DataType.FLOAT})
            for user, index in value.uses():
                if user is not cast:
                    user.replace_input_with(index, cast.outputs[0])
            graph.insert_before(graph[0], cast)
            value.const_value = ir.tensor(tensor.numpy().astype(np.float16), name=name)
            value.dtype = ir.DataType.FLOAT16


def _check_agrees(runner: Runner, module: nn.Module, examples: Sequence[Tensor]) -> None:
    with torch.no_grad():
        outputs = module(*examples)
    wanted = [output.numpy() for output in ([outputs] if isinstance(outputs, Tensor) else outputs)]
    for right, got in zip(wanted, runner(*(example.numpy() for example in examples)), strict=True):
        if not np.allclose(got, right, rtol=0, atol=_TOLERANCE * abs(right).max()):
            raise FovealError(f"The exported graph differs from its module by {abs(got - right).max():.3g}")
