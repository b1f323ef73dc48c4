"""The NI source, through the real nidaqmx package, against the emulator."""

import itertools
import re
import subprocess
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import grpc
import numpy as np
import pytest

from daqd.acquisition import ni, ni_driver, ni_link
from daqd.acquisition.source import Position
from daqd.config.loading import settings_without_file
from daqd.config.settings import Settings
from daqd.errors import ConfigError, UnavailableError
from daqd.monitor.trip import LimitCheck
from hardware.emulator import Emulator, sample_index
from tests.needs import program
from tests.outcomes import until
from tests.sources import blocks, emulated, opened

NI_9232 = {
    "channels": [{"name": f"ch{n + 1}", "physical": f"cDAQ1Mod3/ai{n}"} for n in range(3)],
    "ni": {"lowpass_hz": None},
}


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(ni, "BACK_OFF_S", (0.02,))
    monkeypatch.setattr(ni_driver, "TIMEOUT_S", 0.05)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack
    until(lambda: not any(thread.name == "ni-task" for thread in threading.enumerate()))


@pytest.fixture
def emulator(stack):
    return stack.enter_context(Emulator(indexed=True))


@pytest.fixture
def connect(stack):
    def connect(emulator, position=None, **settings):
        source = stack.enter_context(closing(ni.NiSource(emulated(emulator, **settings))))
        return source, opened(source, position)

    return connect


def fail(source):
    """Read until the source has met a failure. Returns the blocks that came first."""
    read = []
    until(lambda: read.append(source.read()) or source.problem)
    return [block for block in read if block]


def test_the_stream_is_what_the_device_granted(emulator, connect):
    channel = {"name": "x.1", "physical": "SC1Mod1/ai5", "sensitivity_mv_g": 50, "range_g": 8}
    source, stream = connect(emulator, channels=[channel], ni={"lowpass_hz": 4_000})
    assert (stream.source, stream.channels, stream.range_g) == ("ni", ("x.1",), (10.0,))
    assert stream.rate_hz == 20e6 / 781
    assert stream.conditioning == {"x.1.sensitivity_mv_g": 50, "lowpass_hz": 5_000}
    assert next(blocks(source)).samples.shape[0] == 1


def test_settling_is_marked_and_short_reads_are_kept(stack, connect):
    emulator = stack.enter_context(Emulator(speed=0, indexed=True))
    source, stream = connect(emulator, ni={"settle_s": 0.25})
    emulator.advance(0.23)
    read = [source.read() for _ in range(2)]
    assert "settling" in source.problem
    emulator.advance(0.33)
    read += [source.read() for _ in range(3)]
    assert [block.settling for block in read] == [True, True, True, False, False]
    assert sample_index(read[3].samples)[0] == round(0.25 * stream.rate_hz)
    samples = np.hstack([block.samples for block in read])
    for row in range(3):
        assert list(sample_index(samples, row)) == list(range(emulator.sample))
    assert source.problem is None


def test_the_default_settling_outlasts_the_bias(stack, connect):
    emulator = stack.enter_context(Emulator(speed=0, settling=True))
    source, _ = connect(emulator, ni={"settle_s": 10})
    emulator.advance(10.5)
    assert np.abs(next(blocks(source)).samples.mean(axis=1)).max() < 0.1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Emulator.overrun, "overran"),
        (lambda emulator: emulator.overrun(-200361), "own buffer overflowed"),
        (lambda emulator: emulator.overrun(-88709), "aborted"),
        (lambda emulator: emulator.overrun(-12345), "-12345"),
        (Emulator.lose_device, "removed"),
        (lambda emulator: emulator.lose_device(-200835), "SCXI chassis"),
        (lambda emulator: emulator.lose_device(-201388), "not reserved"),
        (lambda emulator: emulator.lose_device(-201390), "network chassis is lost"),
        (Emulator.stall_device, "no samples"),
        (lambda emulator: (emulator.stop(), emulator.start()), "server"),
    ],
)
def test_every_sample_is_delivered_or_in_a_gap(emulator, connect, fault, cause):
    source, stream = connect(emulator, ni={"settle_s": 0.05})
    before = [next(blocks(source))]
    fault(emulator)
    before += fail(source)
    emulator.restore()
    after = next(blocks(source))
    assert cause in after.gap.cause.lower().replace("scxi", "SCXI")
    last = before[-1]
    missed = sample_index(after.samples)[0] - sample_index(last.samples)[-1] - 1
    assert after.gap.samples == pytest.approx(missed, abs=0.2 * stream.rate_hz)
    assert after.gap.start == pytest.approx(last.time + last.samples.shape[1] / stream.rate_hz, abs=0.001)
    assert after.gap.start + after.gap.duration_s == pytest.approx(after.time, abs=0.001)
    assert (source.problem, len(emulator.tasks)) == (None, 1)


def test_an_unread_buffer_overruns(emulator, connect):
    source, _ = connect(emulator, ni={"settle_s": 0.05})
    next(blocks(source))
    emulator.advance(ni_driver.BUFFER_S + 1)
    assert "-200279" in next(blocks(source)).gap.cause


def test_the_time_that_daqd_was_down_is_a_gap(emulator, connect):
    end_time = time.time() - 100
    source, _ = connect(emulator, Position(5, end_time))
    block = next(blocks(source))
    assert (block.gap.start, block.gap.duration_s) == pytest.approx(
        (end_time, block.time - end_time), abs=0.001
    )


def test_a_server_is_waited_for_without_end(emulator, connect):
    source, _ = connect(emulator)
    next(blocks(source))
    emulator.stop()
    assert [source.read() for _ in range(2 * ni.LOCAL_FAILURES)] == [None] * 2 * ni.LOCAL_FAILURES
    assert f"{emulator.address} cannot be reached" in source.problem
    emulator.start()
    assert next(blocks(source)).gap


def test_a_lasting_hardware_fault_ends_the_process(emulator, connect):
    source, _ = connect(emulator)
    emulator.lose_device(-50152)
    with pytest.raises(UnavailableError, match=r"gave up.*-50152"):
        next(blocks(source))


def test_a_silent_server_costs_one_deadline(emulator, connect, monkeypatch):
    source, _ = connect(emulator)
    next(blocks(source))
    emulator.hang_server()
    with monkeypatch.context() as patch:
        patch.setattr(ni_link, "DEADLINE_S", 0.3)
        assert source.read() is None
    assert "does not answer" in source.problem
    emulator.restore()
    assert next(blocks(source)).gap
    assert len(emulator.tasks) == 1


def test_a_server_without_a_driver_is_named_and_waited_for(emulator, connect):
    emulator.remove_driver()
    with pytest.raises(UnavailableError, match="answers, but has no usable NI-DAQmx"):
        connect(emulator)


def test_the_first_call_has_time_to_load_the_driver(emulator, connect, monkeypatch):
    monkeypatch.setattr(ni_link, "DEADLINE_S", 0.5)
    emulator.load_slowly(0.8)
    assert connect(emulator)[1].channels == ("ch1", "ch2", "ch3")


def test_the_tunnel_in_the_guide_leads_to_where_the_server_listens(emulator, connect):
    if emulator.host != "[::1]":
        pytest.skip("this machine has no IPv6")
    guide = (Path(__file__).parents[2] / "hardware/README.md").read_text()
    far_end = re.search(r"ssh -N -L '?31763:(\S+):31763", guide)[1]
    server = settings_without_file({}, [f"ni.server={far_end}:{emulator.port}"]).ni.server
    assert connect(emulator, ni={"server": server})[1].channels
    with pytest.raises(UnavailableError, match=r"cannot be reached.*only on \[::1\]"):
        connect(emulator, ni={"server": f"127.0.0.1:{emulator.port}"})


@pytest.mark.parametrize("sensitivity_mv_g", [100, 100.1, 102.3, 110, 1_003])
def test_a_range_past_the_voltage_range_is_fitted_and_still_trips(stack, connect, caplog, sensitivity_mv_g):
    emulator = stack.enter_context(Emulator(speed=0))
    channel = {"name": "a", "physical": "SC1Mod1/ai0", "sensitivity_mv_g": sensitivity_mv_g, "range_g": 50}
    source, stream = connect(emulator, channels=[channel], trip={"peak_g": 49})
    assert stream.range_g == pytest.approx([5000 / sensitivity_mv_g])
    assert ("in place of the limit of 49 g" in caplog.text) == (sensitivity_mv_g > 102)
    emulator.step_level(30)
    emulator.advance(1)
    limits = LimitCheck(Settings(trip={"peak_g": 49}), stream)
    assert any(limits.check(block.samples) for block in itertools.islice(blocks(source), 4))


def test_a_hung_start_holds_up_neither_open_nor_close(emulator, monkeypatch, stack):
    monkeypatch.setattr(ni, "OPEN_WAIT_S", 0.2)
    emulator.hang_server("StartTask")
    source = ni.NiSource(emulated(emulator))
    with pytest.raises(ni.StillStartingError):
        source.open(Position())
    until(lambda: emulator.tasks)
    source.close()
    emulator.restore()
    until(lambda: emulator.reads and not emulator.tasks)


def test_our_own_stale_task_is_cleared(emulator, connect, stack):
    stack.callback(ni_driver.InputTask(emulated(emulator)).close)
    source, _ = connect(emulator)
    assert next(blocks(source)).samples.shape[0] == 3
    assert len(emulator.tasks) == 1


def test_the_task_of_another_host_is_not(emulator, connect, monkeypatch):
    theirs, _ = connect(emulator)
    monkeypatch.setattr("socket.gethostname", lambda: "another")
    with pytest.raises(UnavailableError, match=r"another task holds the device.*NI MAX"):
        connect(emulator)
    assert next(blocks(theirs)).gap is None


@pytest.mark.parametrize(
    ("physical", "settings", "error", "text"),
    [
        ("Dev9/ai0", {}, UnavailableError, "present: SC1Mod1, cDAQ1Mod1"),
        ("SC1Mod1/ai8", {}, UnavailableError, "no such device or channel"),
        ("SC1Mod1/ai0", {"rate_hz": 200_000}, ConfigError, "rate is too high"),
        ("cDAQ1Mod1/ai0", {}, ConfigError, "set ni.lowpass_hz to null"),
        ("cDAQ1Mod1/ai0", {"ni": {"lowpass_hz": None}}, ConfigError, "it can be 0.002"),
    ],
)
def test_refusals_name_their_cause(emulator, connect, physical, settings, error, text):
    with pytest.raises(error, match=text):
        connect(emulator, channels=[{"name": "a", "physical": physical}], **settings)
    assert emulator.tasks == []


@pytest.mark.parametrize(("fault", "listed"), [("open", True), ("short", True), ("open", False)])
def test_a_flag_marks_only_the_broken_channel(stack, connect, fault, listed):
    emulator = stack.enter_context(Emulator(speed=0))
    source, _ = connect(emulator, **NI_9232)
    emulator.break_sensor("cDAQ1Mod3/ai1", fault, listed)
    emulator.advance(1.5)
    flagged = [block.flags for block in itertools.islice(blocks(source), 7) if block.flags]
    assert flagged == [{"ch2": fault}]


def test_a_repeated_warning_is_logged_once(emulator, connect, caplog):
    source, _ = connect(emulator)
    emulator.warn(200005)
    emulator.advance(1)
    assert [block.samples.shape[1] for block in itertools.islice(blocks(source), 5)] == [5121] * 5
    assert caplog.text.count("Warning 200005") == 1


def test_tls_with_a_client_certificate(stack, connect, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=rig -addext"
    command = [*request.split(), "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl", "openssl"), *command], check=True, capture_output=True)
    pair = key.read_bytes(), certificate.read_bytes()
    emulator = stack.enter_context(Emulator(credentials=grpc.ssl_server_credentials([pair], pair[1], True)))
    for ni_settings in ({}, {"ca_file": certificate}):
        with pytest.raises(UnavailableError, match="TLS"):
            connect(emulator, ni=ni_settings)
    with pytest.raises(ConfigError, match=r"cannot read.*absent"):
        connect(emulator, ni={"ca_file": tmp_path / "absent"})
    source, _ = connect(emulator, ni={"ca_file": certificate, "cert_file": certificate, "key_file": key})
    assert next(blocks(source)).samples.std() > 0.1
