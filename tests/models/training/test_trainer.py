import os
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from pytorch_lightning import Callback
from pytorch_lightning.loggers.logger import DummyLogger
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from torch.nn.functional import binary_cross_entropy_with_logits

from nsdt.models.training.batches import Batches, ShuffledBatches
from nsdt.models.training.devices import isolated
from nsdt.models.training.module import Network, Schedule
from nsdt.models.training.trainer import train


class Line(Network):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(3, 1))

    def forward(self, x):
        return self.layers(x)[:, 0]


class AtEpoch(Callback):
    def __init__(self, epoch=None, action=None):
        self.epoch, self.action, self.seen = epoch, action, []

    def on_train_epoch_start(self, trainer, module):
        self.seen.append(trainer.current_epoch)
        if trainer.current_epoch == self.epoch:
            self.action()


X = torch.randn(200, 3, generator=torch.Generator().manual_seed(0))
Y, ONES = X[:, 0] > 0, torch.ones(200)


def run(y_val=Y, val_weight=ONES, rate=0.05, **options):
    with isolated(0):
        network = Line()
        schedule = Schedule(learning_rate=rate, weight_decay=0.0, max_epochs=6, patience=2)
        batches = ShuffledBatches([X], Y, ONES, 50, seed=0), Batches([X], y_val, val_weight, 200)
        return network, train(network, *batches, schedule, **options).history


def interrupt():
    raise KeyboardInterrupt


def test_early_stopping_restores_the_best_epoch():
    network, history = run(y_val=~Y)  # so each epoch is worse than the last
    assert len(history) == 3
    loss = binary_cross_entropy_with_logits(network(X), (~Y).float()).item()
    assert loss == pytest.approx(history[0]["val_loss"])
    assert loss < history[-1]["val_loss"]


def test_each_epoch_has_scikit_learns_validation_scores_weighted_as_the_loss():
    y_val, weight = X[:, 0] + X[:, 1] > 1, X[:, 1].exp()
    network, history = run(y_val, weight)
    best, logits = min(history, key=lambda epoch: epoch["val_loss"]), network(X).detach()
    loss = binary_cross_entropy_with_logits(logits, y_val.float(), weight / weight.mean())
    assert best["val_loss"] == pytest.approx(loss.item())
    assert best["val_auc"] == pytest.approx(roc_auc_score(y_val, logits, sample_weight=weight))
    assert best["val_balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(y_val, logits > 0, sample_weight=weight)
    )


def test_a_logger_gets_each_epoch_before_the_next_starts():
    logged, n_at_epoch_3, logger = [], [], DummyLogger()
    logger.log_metrics = lambda metrics, step: logged.append(metrics)
    _, history = run(
        logger=logger, callbacks=[AtEpoch(3, lambda: n_at_epoch_3.append(len(logged)))]
    )
    assert n_at_epoch_3 == [3]
    assert logged == [pytest.approx(epoch) for epoch in history]


def test_progress_is_a_bar_on_a_terminal_and_a_line_now_and_then_elsewhere(capsys, monkeypatch):
    def printed():
        run(verbose=True)
        return capsys.readouterr().err

    assert re.fullmatch(r"training: epoch 1 of 6, val_loss 0\.\d+, \d+ s\n", printed())
    monkeypatch.setattr("nsdt.models.training.trainer.SECONDS_BETWEEN_LINES", 0)
    assert "epoch 6 of 6" in printed()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "0/6" in printed()


def test_scores_are_left_out_when_the_validation_set_has_one_class():
    _, history = run(y_val=torch.ones(200, dtype=torch.bool))
    assert set(history[0]) == {"epoch", "train_loss", "val_loss"}


def test_an_interrupted_fit_resumes_to_the_result_of_an_unbroken_one(tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint_dir=tmp_path, callbacks=[AtEpoch(3, interrupt)])
    assert signal.getsignal(signal.SIGINT) == handler

    resumed, history = run(checkpoint_dir=tmp_path, callbacks=[epochs := AtEpoch()])
    unbroken, expected = run()
    assert (epochs.seen, history) == ([3, 4, 5], expected)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("y_val", [Y, ~Y], ids=["all epochs", "stopped early"])
def test_resuming_a_finished_fit_trains_no_more(tmp_path, y_val):
    _, expected = run(y_val, checkpoint_dir=tmp_path)
    _, history = run(y_val, checkpoint_dir=tmp_path, callbacks=[epochs := AtEpoch()])
    assert (epochs.seen, history) == ([], expected)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("fault", ["truncated", "flipped", "other settings", "code"])
def test_a_bad_checkpoint_restarts_the_fit(tmp_path, fault, caplog):
    run(checkpoint_dir=tmp_path, rate=0.1 if fault == "other settings" else 0.05)
    path = tmp_path / "last.ckpt"
    saved = path.read_bytes()
    if fault == "truncated":
        path.write_bytes(saved[:500])
    if fault == "flipped":
        path.write_bytes(saved.replace(b"val_loss", b"val_lost"))
    if fault == "code":
        torch.save(Payload(str(tmp_path / "ran")), path)
    _, history = run(checkpoint_dir=tmp_path, callbacks=[epochs := AtEpoch()])
    assert (epochs.seen[0], history) == (0, run()[1])
    assert "starts over" in caplog.text
    assert not (tmp_path / "ran").exists()


def test_sigterm_does_not_look_like_success():
    with pytest.raises(SystemExit) as stop:
        run(callbacks=[AtEpoch(1, lambda: signal.raise_signal(signal.SIGTERM))])
    assert stop.value.code == 143


def test_slurm_variables_do_not_make_lightning_look_for_other_tasks(monkeypatch):
    expected = run()[1]
    for name, value in {"NTASKS": "4", "JOB_NAME": "sweep", "PROCID": "2", "JOB_ID": "7"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert run()[1] == expected


def test_an_interrupt_in_a_worker_thread_stays_an_interrupt():
    with ThreadPoolExecutor(1) as pool:
        error = pool.submit(run, callbacks=[AtEpoch(1, interrupt)]).exception()
    assert isinstance(error, KeyboardInterrupt)


def test_drawing_the_larger_class_keeps_each_classes_share_of_the_loss():
    y, rows = torch.arange(30_000) < 2000, torch.arange(30_000)
    batches = ShuffledBatches([rows], y, torch.ones(30_000), None, seed=0, majority_ratio=3)
    first, labels, weight = map(torch.cat, zip(*batches, strict=True))
    assert (len(batches), len(first.unique()), labels.sum()) == (32, 8000, 2000)
    assert weight.mean().item() == pytest.approx(1)
    assert (weight * labels).mean().item() == pytest.approx(2000 / 30_000)
    batches.set_epoch(1)
    assert set(torch.cat([batch[0] for batch in batches]).tolist()) != set(first.tolist())
