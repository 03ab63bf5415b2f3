"""Trainable weights: our own safetensors files, DepthPolyp's authors' checkpoints, and pretrained encoders."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from polypmeter.errors import UsageError
from polypmeter.research.networks.depthpolyp import DepthPolyp, DepthPolypConfig
from polypmeter.research.networks.dinov2 import Dinov2Pyramid
from polypmeter.research.networks.instruments import InstrumentConfig, InstrumentNetwork
from polypmeter.research.networks.mpse import Mpse, MpseConfig
from polypmeter.research.training.derived import restore_matrices
from polypmeter.research.training.locations import missing, weights_path
from polypmeter.research.training.shipping import PART_OF
from polypmeter.runtime.model_file import BUNDLED, read_record
from polypmeter.runtime.records import METADATA_KEY

WEIGHTS_FORMAT = 1
Network = DepthPolyp | Mpse | InstrumentNetwork
_FROM_CONFIG: dict[str, Callable[[dict], Network]] = {
    "DepthPolyp": lambda config: DepthPolyp(DepthPolypConfig(**config)),
    "Mpse": lambda config: Mpse(MpseConfig(**config)),
    "InstrumentNetwork": lambda config: InstrumentNetwork(InstrumentConfig(**config)),
}


def save_weights(network: Network, path: Path, input_px: int, training_data: tuple[str, ...], terms: str) -> None:
    """Write float16 safetensors, with all that is needed to rebuild the network."""
    header = {
        "format": WEIGHTS_FORMAT,
        "network": type(network).__name__,
        "config": network.config.model_dump(),
        "input_px": input_px,
        "training_data": training_data,
        "terms": terms,
    }
    largest = torch.finfo(torch.float16).max
    tensors = {
        name: (tensor.clamp(-largest, largest).half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    save_file(tensors, path, {METADATA_KEY: json.dumps(header)})


def load_weights(path: Path) -> tuple[Network, int]:
    """A network and its input size, from our safetensors or from a .pth in the authors' format."""
    if not path.is_file():
        raise missing(path, "weights file")
    network: Network
    if path.suffix == ".pth":
        network = DepthPolyp()
        try:
            network.load_state_dict(torch.load(path, "cpu", weights_only=True))
        except Exception:  # Unpickling a stranger's file fails in many ways.
            raise UsageError(f"{path}: not a checkpoint in the format of DepthPolyp_Kvasir.pth") from None
        return network.eval(), 224
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        header = json.loads(metadata[METADATA_KEY])
    except (SafetensorError, KeyError):
        raise UsageError(f"{path}: not a weights.safetensors that `polypmeter train` wrote") from None
    if header["format"] > WEIGHTS_FORMAT:
        raise UsageError(f"{path}: weights format {header['format']} is newer than this release reads; upgrade it")
    network = _FROM_CONFIG[header["network"]](header["config"])
    network.load_state_dict(load_file(path), strict=PART_OF not in metadata)
    if PART_OF in metadata:
        model = BUNDLED / f"{path.stem}.onnx"
        if not model.is_file() or read_record(model).weights_id != weights_id(path):
            raise UsageError(f"{path}: these are part of the weights of a model that this install does not bundle")
        assert isinstance(network.encoder, Dinov2Pyramid)
        restore_matrices(network.encoder.trunk, model)
    return network.eval(), header["input_px"]


def weights_id(path: Path) -> str:
    """The start of the file's SHA-256 or, for the part that a wheel ships, of the whole file's."""
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    with suppress(SafetensorError), safe_open(path, "pt") as file:
        digest = (file.metadata() or {}).get(PART_OF, digest)
    return digest[:12]


def initialise(network: Network, start_from: str | None, pretrained: str | None, pretrained_share: float = 0) -> None:
    """Fill a new network from earlier weights or, failing those, its encoder from a pretrained one.

    With both, the encoder goes `pretrained_share` of the way back, which undoes some of its fit to a few hospitals.
    """
    if start_from:
        earlier, _ = load_weights(weights_path(start_from))
        if earlier.config.model_dump(exclude={"balanced"}) != network.config.model_dump(exclude={"balanced"}):
            raise UsageError(f"{start_from}: its network ({earlier.config}) is not the recipe's ({network.config})")
        network.load_state_dict(earlier.state_dict())
        if pretrained_share:
            initialise(earlier, None, pretrained)
            for tuned, plain in zip(network.parameters(), earlier.parameters(), strict=True):
                tuned.data.lerp_(plain.data, pretrained_share)
    elif pretrained:
        tensors = pretrained_tensors(pretrained)
        try:
            (network if isinstance(network, Mpse) else network.encoder).load_pretrained(tensors)
        except (KeyError, RuntimeError):
            raise UsageError(f"{pretrained}: its weights do not fit the recipe's network ({network.config})") from None


def hub_folder(name: str) -> Path:
    """A local folder as it is, or a Hugging Face model, downloaded once."""
    if Path(name).is_dir():
        return Path(name)
    try:
        folder = Path(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"]))
        if not (folder / "model.safetensors").exists():
            snapshot_download(name, allow_patterns=["pytorch_model.bin"])
    except Exception as error:  # The hub client's errors share no narrower base.
        cause = type(error).__name__
        raise UsageError(f"{name}: not a folder, and it cannot be downloaded ({cause}); give a local copy") from None
    return folder


def pretrained_tensors(name: str) -> dict[str, Tensor]:
    folder = hub_folder(name)
    if (folder / "model.safetensors").exists():
        return load_file(folder / "model.safetensors")
    if (folder / "pytorch_model.bin").exists():
        return torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
    raise UsageError(f"{name}: it holds neither model.safetensors nor pytorch_model.bin")
