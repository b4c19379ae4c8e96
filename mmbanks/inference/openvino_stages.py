"""Cuts a graph into stages, so that OpenVINO's bfloat16 spares the parts that need float32.

OpenVINO lowers a whole model or none of it, and its per-node marks do not survive its own graph
rewrites. In bfloat16, sampling positions are off by whole pixels and depth shows bands.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

Node = Any
Value = tuple[str, int]  # a node's name, and which of its outputs


@dataclass
class Stage:
    exact: bool = False
    inputs: dict[Value, Node] = field(default_factory=dict)  # each with its Parameter
    outputs: dict[Value, Any] = field(default_factory=dict)


def value_of(output: Any) -> Value:
    return output.get_node().get_name(), output.get_index()


def _needing_float32(model: Any) -> set[str]:
    """Sampling and all that leads to its positions or to a result, back to a convolution."""
    samplers = [node for node in model.get_ops() if node.get_type_name() == 'GridSample']
    names = {node.get_name() for node in samplers}
    pending = [(node.input_value(1).get_node(), False) for node in samplers]
    pending += [(node, True) for node in model.get_results()]
    while pending:
        node, to_result = pending.pop()
        convolves = node.get_type_name() == 'Convolution'
        if node.get_name() in names or node.get_type_name() == 'ShapeOf':
            continue
        if (
            to_result or not convolves
        ):  # offsets are small enough for bfloat16; the last layer is not
            names.add(node.get_name())
        if not convolves:
            pending += [(source.get_node(), to_result) for source in node.input_values()]
    return names


def split(openvino: ModuleType, model: Any) -> list[Stage]:
    """Stages in running order, exact and lowered by turns. Rewires `model`, which is spent."""
    exact, nodes = _needing_float32(model), model.get_ordered_ops()
    stages: defaultdict[int, Stage] = defaultdict(Stage)
    level: dict[str, int] = {}  # odd for exact stages; constants have none, and go where needed
    for node in nodes:
        name = node.get_name()
        ports = [p for p in node.inputs() if p.get_source_output().get_node().get_name() in level]
        sources = [port.get_source_output() for port in ports]
        if node.get_type_name() == 'Parameter':
            level[name] = -1
        elif node.get_type_name() == 'Result':
            stages[level[value_of(sources[0])[0]]].outputs[value_of(sources[0])] = sources[0]
        elif sources:
            here = max(0, *(level[value_of(source)[0]] for source in sources))
            is_float = node.get_output_element_type(0).is_real()
            here += is_float and here % 2 != (name in exact)
            level[name], stages[here].exact = here, bool(here % 2)
            for port, source in zip(ports, sources, strict=True):
                if (there := level[(value := value_of(source))[0]]) == here:
                    continue
                if there >= 0:
                    stages[there].outputs[value] = source
                if value not in stages[here].inputs:
                    stages[here].inputs[value] = openvino.op.Parameter(
                        source.get_element_type(), source.get_partial_shape()
                    )
                port.replace_source_output(stages[here].inputs[value].output(0))
    return [stages[index] for index in sorted(stages)]
