"""What a model file says about itself. The record is JSON in the ONNX file's metadata, under `polypmeter`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

METADATA_KEY = "polypmeter"
MODEL_FORMAT = 1


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = MODEL_FORMAT
    name: str
    input_px: int
    training_data: tuple[str, ...]
    terms: str
    recipe: dict[str, Any]
    parameters: int
    macs: int


class SegmenterRecord(_Record):
    """A pixel is polyp above `threshold`; a region is kept if its mean probability reaches `min_confidence`."""

    kind: Literal["segmenter"] = "segmenter"
    preprocessing: str = "the view's box, black outside the view, stretched to input_px square; RGB in [0, 1]; NCHW"
    threshold: float
    min_confidence: float


class SizeRecord(_Record):
    """The interval is the estimate times `low_factor` and `high_factor`, both from errors on held-out polyps."""

    kind: Literal["size"] = "size"
    preprocessing: str = "a square crop around the polyp at input_px; RGB and relative inverse depth in [0, 1]; NCHW"
    calibrated_on: str
    low_factor: float
    high_factor: float
    held_out: dict[str, dict[str, float]]


Record = SegmenterRecord | SizeRecord
RECORDS: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])
