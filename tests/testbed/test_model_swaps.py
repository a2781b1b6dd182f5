"""Pushing models to a running gateway."""

import json
from itertools import islice

import numpy as np
import pytest
from live import broker_of, frames_in, summary_of, wait_for_frames

import edgerig
from edgerig.running.prepared import prepare
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.loading import load_scenario
from edgerig_gateway.forecast.model_forecaster import shipped_forecast_path
from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.swaps import digest_of
from edgerig_protocol.machine import Peer, Received, Send, SetTimer, Started, Timer
from edgerig_protocol.messages import Push, Rollback
from edgerig_trainer.examples import label
from edgerig_trainer.frames import wide_frames
from edgerig_trainer.network import import_int8
from edgerig_trainer.policy import export

SHIPPED = shipped_model_path().read_bytes()


class Script:
    """An operator who sends a request every three seconds, from the tenth on."""

    def __init__(self, *requests):
        self.requests, self.answers = requests, []

    def handle(self, now_us, event):
        match event:
            case Started():
                numbers = range(len(self.requests))
                return [SetTimer((10 + 3 * n) * 10**6, Timer("send", n)) for n in numbers]
            case Timer(_, number):
                return [Send(self.requests[number])]
            case Received(_, answer):
                self.answers.append(answer)
        return []


def operated(tmp_path, *requests, **keys):
    # Version 1 has so little airtime that it matters whom a model prefers.
    scenario = load_scenario({"version": 1, "frames": 11 + 3 * len(requests), "devices": 30}, keys)
    prepared, script = prepare(scenario, tmp_path / "a.db"), Script(*requests)
    run_virtual(prepared, {Peer("operator", "me"): script})
    return edgerig.load(prepared.out), script.answers


@pytest.fixture(scope="module")
def backwards():
    """A whole model that prefers the wrong devices."""
    network = import_int8(SHIPPED)
    for values in (network.weights[-1], network.biases[-1]):
        values.data *= -1
    examples = label(islice(wide_frames(3), 50), np.random.default_rng(0))
    return export(network, examples).content


def test_a_worse_model_needs_force_and_rollback_undoes_it(tmp_path, backwards):
    pushes = (Push(number, force, False, backwards) for number, force in enumerate((False, True)))
    run, answers = operated(tmp_path, *pushes, Rollback(2), Rollback(3))
    refused, forced, undone, nothing = answers
    assert (refused.new_score < refused.old_score, "--force" in refused.refusal) == (True, True)
    assert (forced.refusal, undone.refusal) == (None, None)
    assert "no push is left" in nothing.refusal
    first, end = forced.in_use[0].since_frame, undone.in_use[0].since_frame
    expected = [digest_of(backwards if first <= n < end else SHIPPED) for n in run.frames.frame]
    assert (run.frames.model.tolist(), end - first) == (expected, 3)
    assert edgerig.replay(run.path).summary["mismatches"] == 0


@pytest.mark.parametrize(
    ("content", "is_forecast", "reason"),
    [
        (SHIPPED[:-100], False, "damaged"),
        (SHIPPED[:2000] + bytes([SHIPPED[2000] ^ 1]) + SHIPPED[2001:], False, "damaged"),
        (b"\x80\x04a pickle", False, "not a TFLite file"),
        (shipped_forecast_path().read_bytes(), False, "kind 'forecast'"),
        (shipped_forecast_path().read_bytes(), True, "uses no forecast model"),
    ],
    ids=["cut", "one bit", "pickle", "wrong kind", "unused kind"],
)
def test_force_does_not_get_a_bad_file_in(tmp_path, content, is_forecast, reason):
    keys = {"forecast.method": "none"}
    run, (answer,) = operated(tmp_path, Push(0, True, is_forecast, content), **keys)
    assert reason in answer.refusal
    assert set(run.frames.model) == {digest_of(SHIPPED)}
    assert run.swaps.refusal.iloc[-1] == answer.refusal


@pytest.mark.wall
def test_run_train_push_and_replay_over_mqtt_with_a_device_killed(cli, spawn, tmp_path):
    """The tasks are light, to spare the machine, so only a small income gives a reason to offload.

    The signals are strong, so that no fade silences a second device.
    """
    (tmp_path / "s.toml").write_text(
        "frame_s = 0.4\nworkload.speedup = 750\ntasks.repeat = 2\nforecast.method = 'model'\n"
        "energy.income_w = 0.025\nenergy.capacity_j = 0.125\nchannel.weakest_dbm = -60\n"
        "[[device]]\nname = 'dev-12'\nexternal = true\n"
    )
    path = tmp_path / "run.db"
    run = spawn("run", "s.toml", "--frames", 10_000, "--out", path, "--json")
    broker = "--broker", broker_of(run)
    device = spawn("agent", "s.toml", "--emulate", "--name", "dev-12", *broker)
    wait_for_frames(path, 56, run)
    device.kill()
    for kind, more in (("policy", ()), ("forecast", ("--steps", 60))):
        trained = cli("train", kind, path, "--out", f"{kind}.tflite", *more)
        assert trained.returncode == 0, trained.stderr
    before = frames_in(path)
    for kind in ("policy", "forecast"):  # by force: so few frames may train a worse model
        pushed = cli("model", "push", f"{kind}.tflite", "--json", "--force", *broker)
        assert pushed.returncode == 0, pushed.stderr
    wait_for_frames(path, frames_in(path) + 4, run)
    run.terminate()
    summary, recording = summary_of(run, status=130), edgerig.replay(path)

    in_use = {each["kind"]: each["digest"] for each in json.loads(pushed.stdout)["in_use"]}
    assert in_use == {k: digest_of((tmp_path / f"{k}.tflite").read_bytes()) for k in in_use}
    models = recording.frames.model.dropna()  # a frame in which no report was in time has none
    assert list(models.unique()) == [digest_of(SHIPPED), in_use["policy"]]
    assert recording.forecasts.tasks.iloc[-1] > 0
    assert set(recording.frames.status[before:]) == {"decided"}
    assert (summary["faults"]["silent"], recording.summary["mismatches"]) == (1, 0)
