"""A PyTorch module as an ONNX graph."""

import io
import warnings

import torch
from torch import Tensor, nn

# The first with GELU. ONNX Runtime has read it since 1.17, which covers the builds for Jetsons.
OPSET = 20


def as_onnx(
    module: nn.Module,
    inputs: dict[str, Tensor],
    free_sizes: dict[str, dict[int, str]],
    output: str | None = None,
    with_weights: bool = True,
) -> bytes:
    """`free_sizes` names the axes of the inputs, and of the `output`, that may have any size.

    Without its weights, the graph has them as further inputs, under their names in the module.
    """
    content = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The newer exporter takes ten times as long, and writes this machine's paths into the file.
        torch.onnx.export(
            module.cpu().eval(),
            tuple(inputs.values()),
            content,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[output] if output else None,
            dynamic_axes=free_sizes,
            export_params=with_weights,
            do_constant_folding=with_weights,
            opset_version=OPSET,
            dynamo=False,
        )
    return content.getvalue()
