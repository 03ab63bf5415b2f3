"""What a model file says about itself. The record is JSON in the ONNX file's metadata, under `polypmeter`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from polypmeter.results import ScaleSource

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


class Interval(BaseModel):
    """An estimate times these factors spans nine in ten of the true sizes of held-out polyps."""

    model_config = ConfigDict(frozen=True)

    low_factor: float
    high_factor: float
    calibrated_on: str


class SizeRecord(_Record):
    """`held_out` has the scores on the recipe's tuning data, which took no part in the intervals."""

    kind: Literal["size"] = "size"
    preprocessing: str = "a square crop around the polyp at input_px; RGB and relative inverse depth in [0, 1]; NCHW"
    intervals: dict[ScaleSource, Interval]
    held_out: dict[str, float]


Record = SegmenterRecord | SizeRecord
RECORDS: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])
