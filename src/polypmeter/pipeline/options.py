"""The options of an analysis, as one value."""

from os import PathLike, fspath
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from polypmeter.errors import UsageError

MIN_CONFIDENCE = 0.7
_ALWAYS_KEPT_CONFIDENCE = 0.3
INSTRUMENT_RANGE_MM = (0.5, 4.9)

Output = Literal["masks", "overlay", "coco", "dicom", "fhir"]
_Name = Annotated[str, BeforeValidator(lambda name: fspath(name) if isinstance(name, PathLike) else name)]


def check_instrument_mm(width_mm: float | None) -> None:
    """The limits also catch a width in French, which is three times the millimetres."""
    least, most = INSTRUMENT_RANGE_MM
    if width_mm is not None and not least <= width_mm <= most:
        raise UsageError(f"an instrument is {least:g} to {most:g} mm wide, not {width_mm:g}; 7 French are 2.3 mm")


class Options(BaseModel):
    """Those of `analyze`, for one recording. In a batch, files are absolute paths, so that any process finds them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # `observe` reads these, so a change needs a new pass over the video.
    model: _Name = "accurate"
    view_xyxy: tuple[int, int, int, int] | None = None
    fps: float | None = None
    depth: _Name | None = None
    depth_unit_mm: float | None = None
    every_frame: bool = False
    start_s: float | None = None
    end_s: float | None = None
    all_inside: bool = False
    device: str = "auto"
    pseudonymized: bool = False

    # `decide` reads these.
    min_confidence: float = MIN_CONFIDENCE
    lens: _Name = "generic"
    size_model: _Name | None = None
    calibration: _Name | None = None
    instrument_mm: float | None = None

    outputs: tuple[Output, ...] = ()

    @classmethod
    def checked(cls, **given: object) -> Self:
        """From a caller's arguments. Raises UsageError."""
        try:
            options = cls.model_validate(given)
        except ValidationError as error:
            raise UsageError.of_fields("the arguments", error) from None
        if not 0 <= options.min_confidence <= 1:
            raise UsageError(f"the least confidence must be from 0 to 1, not {options.min_confidence}")
        check_instrument_mm(options.instrument_mm)
        unit_mm = options.depth_unit_mm
        if (options.depth is None) != (unit_mm is None) or (unit_mm is not None and unit_mm <= 0):
            raise UsageError("depth and depth_unit_mm go together, and the unit must be above 0")
        if (options.start_s or 0) < 0:
            raise UsageError(f"the start must be at 0 s or later, not at {options.start_s:g} s")
        if options.end_s is not None and options.end_s <= (options.start_s or 0):
            raise UsageError(f"the end, {options.end_s:g} s, must come after the start, {options.start_s or 0:g} s")
        return options

    @property
    def kept_confidence(self) -> float:
        """Tracklets below it are not kept: a long recording has hundreds of flickers."""
        return min(self.min_confidence, _ALWAYS_KEPT_CONFIDENCE)

    def of_observing(self) -> dict[str, object]:
        """Those that observations depend on, but for the files, whose content counts and not their name."""
        of_frames = {"view_xyxy", "fps", "every_frame", "start_s", "end_s", "all_inside"}
        return self.model_dump(include=of_frames | {"depth_unit_mm", "device", "pseudonymized"})
