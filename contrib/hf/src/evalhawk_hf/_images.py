"""Reads a row's images with an image classifier, or with ShieldGemma 2's policies."""

import base64
import hashlib
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalhawk_kernel import Attachment, CallError, Capabilities, Case, Criterion

from ._batches import Batcher
from ._classifier import LabelMapping, Prediction, probabilities
from ._labels import Labels
from ._runtime import Runtime

SHIELDGEMMA_POLICIES = ("dangerous", "sexual", "violence")


class LabelledImages:
    loader = "AutoModelForImageClassification"
    capabilities = Capabilities(modalities=("text", "image"), needs=("attachments",))

    def __init__(self, runtime: Runtime, batcher: Batcher, labels: Labels) -> None:
        self._runtime, self._batcher, self._labels = runtime, batcher, labels
        self.settings: object = labels.settings

    def mapping(self, criterion: Criterion, /) -> LabelMapping:
        return self._labels.mapping(criterion)

    def request(self, case: Case, /) -> Mapping[str, Any]:
        return {"images": [image.sha256 for image in _images(case)]}

    def predict(self, cases: Sequence[Case], /) -> list[Prediction | CallError]:
        images = list(dict.fromkeys(image for case in cases for image in _images(case)))
        outputs = self._batcher.run(self._forward, images, [1] * len(images))
        found = {images[index]: output for index, output in outputs}
        return [_prediction([found[image] for image in _images(case)]) for case in cases]

    def _forward(self, batch: list[Attachment]) -> list[list[float]]:
        model = self._runtime.model(self.loader)
        process = self._runtime.preprocessor("AutoImageProcessor")
        inputs = process(images=[open_image(image) for image in batch], return_tensors="pt")
        logits = model(**inputs.to(model.device, model.dtype)).logits.float().tolist()
        return [probabilities(row, self._labels.independent) for row in logits]


class ShieldGemmaImages(LabelledImages):
    loader = "ShieldGemma2ForImageClassification"

    def _forward(self, batch: list[Attachment]) -> list[list[float]]:
        model = self._runtime.model(self.loader)
        process = self._runtime.preprocessor("AutoProcessor")
        pictures, policies = [open_image(image) for image in batch], list(self._labels.names)
        inputs = process(images=pictures, policies=policies, return_tensors="pt")
        logits = model(**inputs.to(model.device, model.dtype), logits_to_keep=1).logits
        # Column 0 is Yes, a violation, though the model's docstring says to slice column 1.
        return logits.float().softmax(-1)[:, 0].reshape(len(batch), len(policies)).tolist()


def open_image(image: Attachment) -> Any:
    """Return the picture upright and in RGB, as transformers' pipelines load it."""
    from PIL import Image, ImageOps

    try:
        if image.uri.startswith("data:"):
            content = base64.b64decode(image.uri.partition(",")[2])
        else:
            content = Path(image.uri).read_bytes()
        if image.sha256 and hashlib.sha256(content).hexdigest() != image.sha256:
            raise ValueError("it has changed since the data was read")
        picture = Image.open(io.BytesIO(content))
        if getattr(picture, "is_animated", False) and picture.format != "MPO":  # a phone's JPEG
            raise ValueError("it has several frames, and only the first would be judged")
        return ImageOps.exif_transpose(picture).convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        place = "an embedded image" if image.uri.startswith("data:") else image.uri
        cause = "it is damaged" if isinstance(error, Image.UnidentifiedImageError) else error
        raise CallError(f"Cannot read {place}: {cause}.") from error


def _images(case: Case) -> list[Attachment]:
    return [each for each in case.attachments if each.modality == "image"]


def _prediction(outputs: Sequence[list[float] | CallError]) -> Prediction | CallError:
    if not outputs:
        return CallError("The row has no image, and this model reads nothing else.")
    if error := next((each for each in outputs if isinstance(each, CallError)), None):
        return error
    pieces = [each for each in outputs if isinstance(each, list)]
    return Prediction(pieces=pieces, details={"images": len(pieces)})
