import os
import subprocess
import sys

WATCHED = """
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"))
    if event.startswith("socket.") or (event == "import" and arguments[0] == "torch"):
        print("unwanted:", event, arguments[0])

sys.addaudithook(watch)
from polypmeter.cli.main import main
main()
"""


def test_analysis_turns_telemetry_off_and_uses_neither_sockets_nor_torch(clip, tmp_path):
    """ONNX Runtime keeps quiet when it sees CI's variables, so the command runs without any."""
    (tmp_path / "home").mkdir()
    result = subprocess.run(
        [sys.executable, "-c", WATCHED, "analyze", clip.video, "-o", tmp_path / "out"],
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "telemetry off: 1" in result.stdout
    assert "unwanted" not in result.stdout
    assert list((tmp_path / "home").iterdir()) == []
