"""Published detectors, wrapped to take one (H, W, 3) byte image."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from densegt_ros.models.published import Published
from densegt_ros.models.pytorch.onnx_export import as_onnx
from densegt_ros.settings import Settings
from densegt_ros.util.errors import DensegtError

COCO_CLASSES = 91
# ImageNet's, in levels of 255.
_MEAN = (124, 116, 104)
_SPREAD = (58.4, 57.1, 57.4)


class DetrBoxes(nn.Module):
    """Gives probabilities (100, 92) and boxes (100, 4): centre and size, as shares of the image."""

    def __init__(self, published: Published) -> None:
        super().__init__()
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = published.folder()
        try:
            self.detr, loading = transformers.DetrForObjectDetection.from_pretrained(
                folder, use_safetensors=True, local_files_only=True, output_loading_info=True
            )
            fits = not loading["missing_keys"] and self.detr.config.num_labels == COCO_CLASSES
        except Exception:  # A wrong file can fail anywhere in the library.
            fits = False
        if not fits:
            raise DensegtError(f"{folder}: not DETR with COCO's classes; name a copy of facebook/detr-resnet-50")

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        mean = image.new_tensor(_MEAN, dtype=torch.float)
        spread = image.new_tensor(_SPREAD, dtype=torch.float)
        output = self.detr(((image - mean) / spread).permute(2, 0, 1)[None])
        return output.logits[0].float().softmax(-1), output.pred_boxes[0]


def detr_graph(published: Published, example: np.ndarray) -> onnx.ModelProto:
    """For images of the example's size."""
    return onnx.load_from_string(as_onnx(DetrBoxes(published), {"image": torch.from_numpy(example)}, {}))


class MaskRcnnNetwork:
    """Run by PyTorch itself, on CUDA at half precision."""

    def __init__(self, settings: Settings) -> None:
        has_gpu = torch.cuda.is_available()
        if settings.device == "cuda" and not has_gpu:
            raise DensegtError("device is cuda, but PyTorch finds no CUDA GPU; install a CUDA build of it")
        if settings.threads:
            torch.set_num_threads(settings.threads)
        self._device = "cuda" if has_gpu and settings.device != "cpu" else "cpu"
        self._module = MaskRcnnMasks(settings.detector_weights, settings.detector_threshold).eval().to(self._device)
        self.description = f"PyTorch on {self._device}"

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=self._device == "cuda"):
            outputs = self._module(torch.tensor(np.ascontiguousarray(image), device=self._device))
        return [each.float().cpu().numpy() for each in outputs]


class MaskRcnnMasks(nn.Module):
    """Gives COCO ids, scores, boxes in pixels, and masks (n, H, W)."""

    def __init__(self, weights_file: str | None, threshold: float) -> None:
        super().__init__()
        from torchvision.models.detection import maskrcnn_resnet50_fpn

        # The image's own size, and a tenth of the proposals: a room holds few objects.
        options = {"min_size": 480, "max_size": 864, "rpn_post_nms_top_n_test": 100, "box_detections_per_img": 30}
        self.model = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None, box_score_thresh=threshold, **options)
        for module in self.model.modules():
            if isinstance(module, nn.BatchNorm2d):
                # The COCO weights were trained with none.
                module.eps = 1e-12
        try:
            self.model.load_state_dict(_mask_rcnn_state(weights_file))
        except Exception as error:  # Downloads, unpickling and loading each have errors of their own.
            raise DensegtError(
                f"{weights_file or 'The download'}: does not give Mask R-CNN's weights ({type(error).__name__}); name "
                "a state dict of torchvision's maskrcnn_resnet50_fpn, tensors only, with --detector-weights"
            ) from error
        self.model.to(memory_format=torch.channels_last)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        [found] = self.model([image.permute(2, 0, 1) / 255])
        return found["labels"], found["scores"], found["boxes"], found["masks"][:, 0]


def _mask_rcnn_state(weights_file: str | None) -> Any:
    from torchvision.models.detection import MaskRCNN_ResNet50_FPN_Weights

    if weights_file is None:
        return MaskRCNN_ResNet50_FPN_Weights.COCO_V1.get_state_dict(check_hash=True, weights_only=True)
    path = Path(weights_file).expanduser()
    if path.suffix.lower() == ".safetensors":
        return load_file(path)
    return torch.load(path, "cpu", weights_only=True)
