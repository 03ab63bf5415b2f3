"""Windows, macOS, containers, GPUs and dying workers, each simulated."""

import contextlib
import io
import mimetypes
import os
import sys
import threading
from types import SimpleNamespace
from unittest import mock

import av
import dask
import httpx
import onnxruntime
import pytest
from distributed import Client, KilledWorker, LocalCluster, get_client, get_worker

from pictures import tissue, write_video
from polypmeter import InputError, UsageError, threads
from polypmeter.batch import cluster, workers
from polypmeter.cli.common import say
from polypmeter.runtime import dequantising, devices
from polypmeter.runtime.model_file import BUNDLED, open_model
from polypmeter.runtime.records import SizeRecord
from polypmeter.web.live import sources
from polypmeter.web.server import serving


def test_scripts_are_served_as_scripts_whatever_the_registry_says(tmp_path):
    (tmp_path / "main.js").write_text("")
    for suffix in (".js", ".css"):
        mimetypes.add_type("text/plain", suffix)
    with serving([], tmp_path, 0) as link:
        assert httpx.get(f"{link}main.js", trust_env=False).headers["content-type"].startswith("text/javascript")


def test_any_name_can_be_said_in_a_windows_code_page(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", newline=""))
    say("Müller 息肉")
    assert written.getvalue() == b"M\xfcller \\u606f\\u8089\n"


@pytest.mark.parametrize(
    ("has", "fps", "opens"), [("30", None, True), ("50", None, True), ("15", 15, True), ("15", None, False)]
)
def test_a_capture_device_on_macos_is_asked_for_a_rate_that_it_has(monkeypatch, tmp_path, has, fps, opens):
    video, really_open = write_video(tmp_path / "a.ts", [tissue()] * 3), av.open

    def device(address, mode, driver, options, **_):
        assert (address, driver) == ("0", "avfoundation")
        if options.get("framerate") != has:
            raise OSError(5, "Input/output error")
        return really_open(str(video))

    monkeypatch.setattr(av, "open", device)
    monkeypatch.setattr(sources, "sys", SimpleNamespace(platform="darwin"))
    with contextlib.nullcontext() if opens else pytest.raises(InputError, match="--fps"):
        picture, _ = next(sources.arrivals(sources.open_source("0", fps), threading.Event()))
        assert picture.convert().shape == (120, 160, 3)


def test_a_live_source_ends_incomplete_where_its_shape_changes(tmp_path):
    parts = [write_video(tmp_path / f"{width}.h264", [tissue(120, width)] * 4).read_bytes() for width in (160, 240)]
    (tmp_path / "both.h264").write_bytes(b"".join(parts))
    stream = sources.Stream(str(tmp_path / "both.h264"), None)
    assert len(list(sources.arrivals(stream, threading.Event()))) == 4
    assert "changes from 160 x 120 to 240 x 120" in stream.problem


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/jobs/7", {"jobs/cpu.max": "50000 100000", "jobs/7/cpu.max": "max 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        (
            "4:cpu,cpuacct:/docker/f3",
            {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(monkeypatch, tmp_path, own, files, cores):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(threads, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(threads, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    assert threads.cores() == cores


@pytest.mark.parametrize(
    ("machine", "model", "device", "used", "words"),
    [
        ("works", "float", "auto", "cuda", ""),
        ("works", "float", "cpu", "cpu", ""),
        ("works", "accurate", "auto", "cuda", ""),
        ("works", "depthpolyp", "cuda", "cuda", ""),
        ("no onnx", "accurate", "auto", "cpu", "package onnx"),
        ("no libraries", "float", "auto", "cpu", "Failed to load libcudnn"),
        ("no libraries", "float", "cuda", None, "Failed to load libcudnn"),
        ("full", "float", "auto", "cpu", "out of memory"),
        ("full", "float", "cuda", None, "out of memory"),
        ("cpu package", "float", "auto", "cpu", "onnxruntime-gpu"),
    ],
)
def test_a_gpu_is_used_or_its_user_is_told_why_not(monkeypatch, caplog, capsys, machine, model, device, used, words):
    cuda, cpu, loaded = "CUDAExecutionProvider", "CPUExecutionProvider", []

    def session(model, options, providers, **_):
        assert cuda not in providers or b"\x0dMatMulInteger" not in model
        if cuda in providers and machine == "full":
            raise RuntimeError("CUDA failure 2: out of memory")
        return SimpleNamespace(get_providers=lambda: providers if loaded else [cpu], disable_fallback=lambda: None)

    def preload():
        print("Failed to load libcudnn.so.9") if machine == "no libraries" else loaded.append(True)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [cuda, cpu][machine == "cpu package" :])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr(onnxruntime, "preload_dlls", preload)
    monkeypatch.setattr(devices, "shutil", SimpleNamespace(which=lambda name: f"/usr/bin/{name}"))
    monkeypatch.setattr(dequantising, "find_spec", lambda _: machine != "no onnx")
    for name in ("_preload_cuda", "_warn_once"):
        monkeypatch.setattr(devices, name, getattr(devices, name).__wrapped__)
    if used:
        content = b"" if model == "float" else (BUNDLED / f"{model}.onnx").read_bytes()
        assert devices.open_session(content, device, 1)[1] == used
        assert (words in caplog.text, bool(caplog.text)) == (True, bool(words))
    else:
        with pytest.raises(UsageError, match=f"cuda is not available.*{words}"):
            open_model("mpse", SizeRecord, device)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("own_cores", "memory_gb", "others", "expected"),
    [
        (64, 99, [], 32),
        (64, 99, [("own", 2)] * 3, 8),
        (8, 99, [("other container", 2)] * 7, 4),
        (8, 99, [("own", 2)] * 3, 1),
        (64, 99, [("other service", 2)], 16),
        (8, 1, [], 8),
    ],
)
def test_a_dask_task_takes_its_share_of_the_cores(monkeypatch, own_cores, memory_gb, others, expected):
    """Its worker has two threads, on a machine of 64 cores."""
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(cluster, "cores", lambda: own_cores)
    monkeypatch.setattr(cluster, "allotment", lambda: "own")
    memory = SimpleNamespace(memory_limit=memory_gb * 10**9)
    worker = SimpleNamespace(address="tcp://here:99", state=SimpleNamespace(nthreads=2), memory_manager=memory)
    slots = {f"tcp://here:{port}": other for port, other in enumerate(others)} | {"tcp://there:1": ("own", 64)}
    client = SimpleNamespace(nthreads=lambda: slots, run=lambda _, workers, on_error: {w: slots[w] for w in workers})
    assert cluster._threads(worker, client) == expected


def test_a_dask_worker_that_joins_later_is_counted_as_far_as_it_has_memory(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 12)
    monkeypatch.setattr(cluster, "cores", lambda: 12)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    unwatched = dict.fromkeys(("target", "spill", "pause"), False)  # These workers have all of pytest's memory.
    with (
        dask.config.set({f"distributed.worker.memory.{name}": value for name, value in unwatched.items()}),
        LocalCluster(n_workers=1, threads_per_worker=4, memory_limit="1.7GB", **options) as local,
        Client(local) as client,
    ):
        for count, expected in ((1, 6), (3, 2)):
            local.scale(count)
            client.wait_for_workers(count)
            assert client.submit(lambda: cluster._threads(get_worker(), get_client()), pure=False).result() == expected


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    class Worker:
        def __init__(self, threads):
            self.pipe, self.stop = mock.Mock(recv=lambda: "done"), list

    def wait(pipes):
        assert len(pipes) <= 63
        return pipes

    for name, value in {
        "sys": SimpleNamespace(platform="win32"),
        "cores": lambda: 128,
        "_Worker": Worker,
        "wait": wait,
    }.items():
        monkeypatch.setattr(workers, name, value)
    assert len(list(workers.in_processes(128, range(200), print))) == 200


def test_a_recording_that_kills_its_dask_worker_fails_alone(monkeypatch):
    """As on a cluster of one worker, whose death takes with it every task that was submitted and has not ended."""
    running = []

    class Task:
        def __init__(self, function, job, *_, **__):
            self.name, self.is_lost = job.name, False
            running.append(self)

        def result(self):
            if any(task.name == "killer" for task in running):
                for task in running:
                    task.is_lost = True
                running.clear()
            if self.is_lost:
                raise KilledWorker(self.name, None, 3)
            running.remove(self)
            return "complete"

    monkeypatch.setattr(cluster, "as_completed", lambda futures, loop: futures)
    client = SimpleNamespace(submit=Task, loop=None)
    jobs = [SimpleNamespace(name=name, failed=lambda cause: "failed") for name in ("a", "killer", "b")]
    outcomes = [(job.name, outcome) for job, outcome in cluster.on_cluster(client, jobs)]
    assert outcomes == [("a", "complete"), ("killer", "failed"), ("b", "complete")]
