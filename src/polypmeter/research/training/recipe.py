"""A recipe: everything that decides a training run, as one TOML file. docs/training.md describes each key."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from polypmeter.errors import UsageError
from polypmeter.research.datasets.size_sets import FOLDS, SizeSplit
from polypmeter.research.datasets.splits import Split
from polypmeter.research.networks.depthpolyp import DepthPolypConfig
from polypmeter.research.networks.instruments import InstrumentConfig
from polypmeter.research.networks.mpse import MpseConfig
from polypmeter.research.training.locations import recipe_path
from polypmeter.research.training.starting import brought_keys
from polypmeter.runtime.records import Aggregation

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Source(Split):
    """A split, and how often it is drawn from. Without a weight, that is its number of images."""

    weight: PositiveFloat | None = None
    exact_depth: bool = False
    taught: bool = True


class SizeSource(SizeSplit):
    """Without a weight, it is drawn from by its number of keyframes."""

    weight: PositiveFloat | None = None


class Schedule(_Section):
    steps: int | None = Field(default=None, ge=0)
    epochs: PositiveInt | None = None
    end_at_step: PositiveInt | None = None
    batch: PositiveInt
    rate: PositiveFloat
    encoder_rate: PositiveFloat | None = None
    uncertainty_rate: PositiveFloat | None = None
    layer_decay: Share = 1
    frozen_blocks: int = Field(default=0, ge=0)
    frozen_norms: bool = False
    weight_decay: Weight = 1e-4
    warmup_share: Share = 0.1
    final_rate_share: Share = 0
    clip_norm: PositiveFloat | None = None
    averaging_steps: PositiveInt = 1
    bfloat16: bool = False
    muon: bool = False
    tune_every_steps: PositiveInt | None = None

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs")
        return self


class Augment(_Section):
    """Chances and strengths. The defaults are the paper's: a horizontal flip and colour jitter."""

    jitter: Share = 0.2
    turn: bool = False
    zoom: tuple[PositiveFloat, PositiveFloat] = (1, 1)
    close_up: Share = 0
    mucosa: Share = 0
    without_polyp: Share = 0
    fill: Share = 0
    far: Share = 0
    faded: Share = 0
    sizes_px: tuple[Annotated[int, Field(ge=32)], ...] = ()
    colour_exchange: Share = 0
    narrow_band: Share = 0
    paste: Share = 0
    screen: Share = 0
    mild_blur: Share = 0
    degraded: Share = 0
    pairs: bool = False


class SegmentationLoss(_Section):
    mask: Weight = 1
    depth: Weight = 1
    uncertainty: bool = True
    boundary: Weight = 0
    detection: Weight = 0
    coverage: Weight = 0
    hold: Weight = 0
    agreement: Weight = 0
    depth_slopes: Weight = 0
    depth_beta: PositiveFloat = 1
    teacher_outputs: Share = 0
    teacher_features: Weight = 0
    teacher_live: bool = False


class Export(_Section):
    precision: Literal["float32", "float16", "int8"] = "float16"
    coarse_maps: int = Field(default=0, ge=0, le=3)
    threshold: Share = 0.5
    min_confidence: Share = 0.5


class _Recipe(_Section):
    format: Literal[1] = 1
    name: str
    terms: str = "Those of the training data and of the pretrained encoder."
    seed: int = Field(default=0, ge=0)
    pretrained: str | None = None
    start_from: str | None = None
    start_share: Share = 0
    schedule: Schedule
    export: Export = Export()

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if self.start_share and not self.start_from:
            raise ValueError("start_share needs start_from")
        return self


class SegmentationRecipe(_Recipe):
    task: Literal["segmentation"]
    pretrained_share: Share = 0
    teacher: str | None = None
    hard_repeats: PositiveInt = 1
    train: tuple[Source, ...] = Field(min_length=1)
    tune: tuple[Source, ...] = ()
    input_px: int = Field(default=224, ge=32)
    network: DepthPolypConfig = DepthPolypConfig()
    augment: Augment = Augment()
    loss: SegmentationLoss = SegmentationLoss()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        multiple = self.network.multiple_px
        for key, sizes_px in (("input_px", [self.input_px]), ("sizes_px", self.augment.sizes_px)):
            if any(size_px % multiple for size_px in sizes_px):
                raise ValueError(f"{key} must be a multiple of {multiple} for {self.network.encoder}")
        if self.hard_repeats > 1 and not self.teacher:
            raise ValueError("hard_repeats needs a teacher, whose mistakes say which images are hard")
        if (self.loss.teacher_outputs or self.loss.teacher_features) and not self.teacher:
            raise ValueError("teacher_outputs and teacher_features need a teacher")
        if self.loss.teacher_live and not self.loss.teacher_features:
            raise ValueError("teacher_live needs teacher_features")
        if self.loss.hold and not self.start_from:
            raise ValueError("hold needs start_from, whose answers it holds to")
        if self.pretrained_share and not (self.start_from and self.pretrained):
            raise ValueError("pretrained_share needs both start_from and pretrained")
        if self.loss.agreement and not self.augment.pairs:
            raise ValueError("agreement needs pairs, of an image and its degraded twin")
        if self.augment.pairs and self.schedule.batch % 2:
            raise ValueError("clean and degraded pairs need an even batch")
        if self.schedule.frozen_blocks and self.network.encoder != "dinov2":
            raise ValueError("frozen_blocks applies to the dinov2 encoder alone")
        return self


class SizeLoss(_Section):
    bins: Weight = 0.3
    proxies: Weight = 0.2
    consistency: Weight = 0.3


class SizeAugment(_Section):
    magnified: Share = 0
    most_zoom: float = Field(default=1.6, ge=1, le=4)
    processed: Share = 0


class SizeRecipe(_Recipe):
    task: Literal["size"]
    segmenter: str = "accurate"
    calibrated_on: str
    aggregation: Aggregation = "percentile-75"
    rescale: bool = False
    cut_share: float | None = Field(default=None, gt=0, le=1)
    training_mix: tuple[PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    input_px: int = Field(default=128, ge=32, multiple_of=32)
    crop_context: float = Field(default=1, ge=0.25, le=4)
    network: MpseConfig = MpseConfig()
    loss: SizeLoss = SizeLoss()
    augment: SizeAugment = SizeAugment()
    unlabelled: tuple[Source, ...] = ()
    unlabelled_pairs: PositiveInt = 6
    train: tuple[SizeSource, ...] = Field(min_length=1)
    calibrate: tuple[SizeSource, ...] = Field(min_length=1)
    tune: tuple[SizeSource, ...] = ()

    def for_fold(self, fold: int) -> Self:
        """A recipe names its folds as for fold 1. For another, every one of them moves on."""
        if not any(source.folds for source in self.train):
            raise UsageError("--fold needs a recipe whose training sources name their folds")
        fields = self.model_dump()
        for source in (*fields["train"], *fields["calibrate"], *fields["tune"]):
            source["folds"] = [1 + (number + fold - 2) % FOLDS for number in source["folds"]]
        return self.model_validate(fields)


class InstrumentMix(_Section):
    """Shares of a batch. The rest are frames as they are, without a sheath."""

    labelled: Share = 0.2
    pasted: Share = 0.1
    simulated: Share = 0.45


class InstrumentRecipe(_Recipe):
    task: Literal["instruments"]
    labeller: str
    prompts: str
    train_groups: tuple[str, ...] = Field(min_length=1)
    tune_groups: tuple[str, ...] = ()
    train: tuple[Source, ...] = Field(min_length=1)
    tune: tuple[Source, ...] = ()
    input_px: int = Field(default=176, ge=32, multiple_of=16)
    network: InstrumentConfig = InstrumentConfig()
    mix: InstrumentMix = InstrumentMix()

    @model_validator(mode="after")
    def _groups_apart(self) -> Self:
        if both := set(self.train_groups) & set(self.tune_groups):
            raise ValueError(f"the group {min(both)} both trains and tunes")
        return self


class RecogniserRecipe(_Section):
    """It has no schedule: the blocks stay frozen, and each head is fitted in one go."""

    format: Literal[1] = 1
    task: Literal["recogniser"]
    name: str
    terms: str = "Those of the training data and of the pretrained encoder."
    seed: int = Field(default=0, ge=0)
    pretrained: str
    input_px: int = Field(default=112, ge=28, multiple_of=14)
    blocks: int = Field(default=8, ge=2, le=12, multiple_of=2)
    outside: str
    scenes: int = Field(ge=20)
    simulated_patients: int = Field(default=0, ge=0)
    appearance_length: PositiveInt = 192
    train: tuple[Source, ...] = Field(min_length=1)
    tune: tuple[Source, ...] = Field(min_length=1)


Recipe = SegmentationRecipe | SizeRecipe | InstrumentRecipe
_TASKS: dict[str, type[Recipe | RecogniserRecipe]] = {
    "segmentation": SegmentationRecipe,
    "size": SizeRecipe,
    "instruments": InstrumentRecipe,
    "recogniser": RecogniserRecipe,
}


def read_recipe(path: Path) -> Recipe | RecogniserRecipe:
    """`path` may be the name of a shipped recipe."""
    own = _read_fields(recipe_path(path))
    fields = _overlaid(brought_keys(own), own)
    if str(fields.get("task")) not in _TASKS:
        raise UsageError(f'{path}: task must be "segmentation", "size", "instruments" or "recogniser"')
    try:
        return _TASKS[fields["task"]].model_validate(fields)
    except ValidationError as error:
        raise UsageError.of_fields(path, error) from None


def _read_fields(path: Path, including: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A file's keys, laid over those of the files that it includes."""
    if path.resolve() in including:
        raise UsageError(f"{path}: the recipe includes itself")
    try:
        own = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path}: not a UTF-8 TOML file: {error}") from None
    names = own.pop("include", [])
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise UsageError(f'{path}: include is a list of recipe files, such as ["accurate", "mine.toml"]')
    fields: dict[str, Any] = {}
    for name in names:
        fields = _overlaid(fields, _read_fields(recipe_path(name, path.parent), (*including, path.resolve())))
    return _overlaid(fields, own)


def _overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key. Any other value, a list of sources too, is replaced whole."""
    fields = dict(base)
    if "steps" in changes or "epochs" in changes:  # They are two ways to give one length.
        fields.pop("steps", None)
        fields.pop("epochs", None)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        fields[key] = _overlaid(base[key], value) if both_tables else value
    return fields
