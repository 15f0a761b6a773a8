from pathlib import Path

import pytest
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

from nsdt.errors import InputError
from nsdt.experiments import plan
from nsdt.experiments.choose_tuned import choose_tuned
from nsdt.experiments.job import flatten, with_changes
from nsdt.models.regularizers import REGULARIZERS
from tests.experiments.conftest import planned

CONFIGS = Path(__file__).parents[2] / "configs"


def test_the_ablation_changes_one_thing_at_a_time():
    everywhere = ["protocol.leave_out_on=[planted]", "protocol.vary_sets_on=[planted]"]
    runs = planned("protocol=ablation", *everywhere)
    default = dict(flatten(runs.pop("default").settings))
    changes = {
        name: {key: value for key, value in flatten(run.settings) if default.get(key) != value}
        for name, run in runs.items()
    }
    assert changes == {
        "no_regularizers": {"regularizer_weight": 0},
        "random_start": {"start": "random"},
        "random_start_no_regularizers": {"start": "random", "regularizer_weight": 0},
        "paper_to_the_letter": {"start": "random", "binning": "equal_width"},
        "no_set_shift": {"set_shift": 0},
        **{f"without_{f.__name__}": {f"regularizers.{f.__name__}": 0} for f in REGULARIZERS},
    }
    assert all(run.overrides == {} for run in runs.values())


def test_the_ablation_of_nsdt_varies_its_shared_sets():
    runs = planned("model=nsdt", "protocol=ablation", "protocol.vary_sets_on=[planted]")
    assert runs.keys() == {"default", "paper_to_the_letter", "set_per_branch"}
    assert runs["set_per_branch"].settings == runs["default"].settings | {"set_per_branch": True}


@pytest.mark.parametrize("dataset", ["higgs", "census", "credit", "insurance"])
def test_nsdt_to_the_letter_takes_the_values_tuned_for_gnsdt(dataset):
    with initialize_config_module("nsdt.configs", version_base=None):
        config = compose("config", [f"dataset={dataset}", "model=nsdt", "protocol=ablation"])
    assert config.protocol.tuned == OmegaConf.load(CONFIGS / f"tuned/{dataset}/gnsdt_ablation.yaml")


def test_the_variant_to_the_letter_has_tuned_values_of_its_own(lab):
    job = "dataset=planted model=gnsdt protocol=tune_to_the_letter only=trial_2"
    assert lab.run(f"{job} budget=smoke").status == 0
    [trial] = lab.records()
    assert (trial.settings["start"], trial.settings["binning"]) == ("random", "equal_width")
    choose_tuned(Path("out"), Path("conf/tuned"), budget="smoke", metric="auc")
    assert trial.trial.values["max_leaves"] > 8

    def to_the_letter(*overrides):
        search_path = f"hydra.searchpath=['file://{Path('conf').absolute()}']"
        runs = planned("protocol=ablation", search_path, *overrides)
        assert runs["default"].settings["n_bins"] != trial.trial.values["n_bins"]
        return runs["paper_to_the_letter"].settings

    assert trial.trial.values.items() <= to_the_letter().items()
    assert to_the_letter("budget=smoke")["max_leaves"] == 8
    assert to_the_letter("model.learning_rate=0.5")["learning_rate"] == 0.5


def test_protocols_share_the_default_fit():
    names = ["performance", "ablation", "noise", "explainability"]
    assert len({planned(f"protocol={name}")["default"].key for name in names}) == 1


def test_an_override_marks_only_the_fits_that_it_changes():
    runs = planned("protocol=ablation", "model.regularizer_weight=7")
    assert runs["default"].overrides == {"model.regularizer_weight": 7}
    assert runs["no_regularizers"].overrides == {}
    runs = planned("protocol=noise", "protocol.cell_share=0.1")
    assert runs["default"].overrides == {}
    assert runs["noise"].overrides == {"protocol.cell_share": 0.1}


@pytest.mark.parametrize("line", ["protocol=ablation", "-m protocol=explainability,simplify"])
def test_a_command_whose_jobs_are_all_skipped_fails_with_the_reasons(lab, line):
    outcome = lab.run(f"{line} model=knn")
    assert outcome.status == 1
    assert "skipped model=knn protocol=" in outcome.out + outcome.err
    assert lab.records() == []


def test_every_model_sees_the_same_noise_for_a_seed(lab):
    lab.run("-m dataset=planted model=dtree,knn seed=0,1 protocol=noise only=noise")
    records = {(record.model, record.seed): record for record in lab.records()}
    assert records["dtree", 0].noise == records["knn", 0].noise != records["knn", 1].noise
    lab.run("dataset=planted model=dtree")
    [clean] = [record for record in lab.records() if record.noise is None]
    assert clean.data == records["dtree", 0].data
    assert clean.metrics != records["dtree", 0].metrics


def test_a_protocol_of_ones_own(lab):
    lab.run("protocol=cuts")
    assert [(r.variant, r.settings["cut"]) for r in lab.records()] == [("cut_0", 0), ("cut_1", 1)]


def test_tuning_never_sees_test_rows_and_its_choice_is_used(lab, monkeypatch):
    import own_code

    n_scored = set()
    predict = own_code.Cut.predict_proba
    with monkeypatch.context() as patch:
        patch.setattr(
            own_code.Cut, "predict_proba", lambda m, X: n_scored.add(len(X)) or predict(m, X)
        )
        lab.run("-m protocol=tune search.n_trials=9")
    trials = sorted(lab.records(), key=lambda record: record.trial.number)
    assert trials[0].settings["cut"] == 0
    assert sorted(record.settings["cut"] for record in trials) == [-1, 0, 0.5, 2]
    assert all(record.metrics.test is None and record.test_hits is None for record in trials)
    assert n_scored == {trials[0].data.n_val}

    choose_tuned(Path("out"), Path("conf/tuned"), budget="cpu", metric="balanced_accuracy")
    assert "4 done, 0 left" in lab.run("-m protocol=tune").out  # the search ignores its own result
    assert len(lab.fits()) == 4
    lab.run("results_dir=tuned")
    [record] = lab.records("tuned")
    assert (record.settings["cut"], record.overrides) == (0.5, {})


def test_a_search_on_a_subsample_ends_on_all_rows_and_says_so(lab):
    def choose():
        choose_tuned(Path("out"), Path("conf/tuned"), budget="cpu", metric="balanced_accuracy")
        return Path("conf/tuned/line/cut.yaml").read_text()

    search = "protocol=tune +search.train_share=0.5"
    lab.run(search)
    assert [(r.data.n_train, r.data.max_train_rows) for r in lab.records()] == [(105, 105)] * 4
    assert "The search was 4 trials on a subsample of 105 training rows" in choose()
    lab.run(search)
    on_all_rows = [record for record in lab.records() if record.data.n_train == 210]
    assert sorted(record.settings["cut"] for record in on_all_rows) == [0, 0.5]
    assert "the best of 2" in choose()
    assert "all training rows, after 4 trials on a subsample of 105" in choose()
    assert "above 0 and at most 1" in lab.run("protocol=tune +search.train_share=0").err


def test_trials_with_overrides_choose_nothing(lab):
    lab.run("protocol=tune only=trial_0 model.cut=0.5")
    with pytest.raises(InputError, match="no trial"):
        choose_tuned(Path("out"), Path("conf/tuned"), budget="cpu", metric="auc")


def test_the_budget_beats_tuned_values_and_the_command_line_beats_both(lab):
    lab.write("tuned/line/cut.yaml", "# @package model\ncut: 1\nfate: tuned\n")
    lab.write("budget/smoke/cut.yaml", "# @package model\ncut: 2\n")
    for folder, line, expected in [
        ("a", "budget=cpu", (1, "tuned")),
        ("b", "budget=smoke", (2, "tuned")),
        ("c", "budget=smoke model.cut=3 model.fate=live", (3, "live")),
    ]:
        lab.run(f"{line} results_dir={folder}")
        [record] = lab.records(folder)
        assert (record.settings["cut"], record.settings["fate"]) == expected


@pytest.mark.parametrize("model", ["snn", "autoint", "ft_transformer"])
def test_tuning_cannot_change_a_published_network(model):
    searched = dict(
        flatten(OmegaConf.to_container(OmegaConf.load(CONFIGS / f"search/{model}.yaml").space))
    )
    published = OmegaConf.load(CONFIGS / f"budget/paper/{model}.yaml")
    assert searched.keys() <= published.keys()


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("search/*.yaml")), ids=lambda path: path.stem)
def test_each_search_has_its_distinct_trials_of_real_arguments(path):
    try:
        runs = planned(f"model={path.stem}", "protocol=tune")
    except plan.Skip as reason:
        pytest.skip(str(reason))
    n_trials = OmegaConf.load(path).get("n_trials", 16)
    assert len({str(run.settings) for run in runs.values()}) == n_trials
    untuned = next(iter(runs.values())).settings
    for run in runs.values():
        assert run.settings == with_changes(untuned, run.fit.trial.values)
        assert dict(flatten(run.settings)).keys() == dict(flatten(untuned)).keys()


def test_a_learning_curve_shrinks_the_training_rows_alone(lab):
    assert lab.run("protocol=sample_size").status == 0
    sizes = {r.variant: (r.data.n_train, r.data.n_val, r.data.n_test) for r in lab.records()}
    assert sizes == {
        "default": (210, 30, 60),
        "rows_50_percent": (105, 30, 60),
        "rows_25_percent": (52, 30, 60),
    }
    for bad in ("[0]", "25", "[25.0]"):
        assert "from 1 to 99" in lab.run(f"protocol=sample_size protocol.percents={bad}").err


@pytest.mark.parametrize(("model", "size"), [("dtree", 4), ("figs", 3)])
def test_a_tree_of_a_given_size_records_its_splits(lab, model, size):
    pytest.importorskip({"figs": "imodels"}.get(model, "sklearn"))
    job = f"dataset=planted model={model} protocol=size protocol.limits.{model}.sizes"
    assert lab.run(f"{job}=[{size}] only=size_{size}").status == 0
    [record] = lab.records()
    assert (record.n_splits, record.overrides) == (3, {})
    assert "positive whole numbers" in lab.run(f"{job}=[0]").err
    assert "needs an argument" in lab.run("protocol=size +protocol.limits.cut.sizes=[4]").err


def test_a_search_draws_from_ranges():
    space = {
        "learning_rate": "tag(log,interval(0.0001,1))",
        "dropout": "interval(0.25,0.5)",
        "n_bins": "int(interval(4,400))",
        "max_leaves": "range(10,40,10)",
    }
    overrides = [f"search.space.{name}='{values}'" for name, values in space.items()]
    _, *runs = planned("protocol=tune", "search.n_trials=41", *overrides).values()
    drawn = {name: sorted(run.settings[name] for run in runs) for name in space}
    assert 0.0001 <= drawn["learning_rate"][10] < 0.01 < drawn["learning_rate"][30] <= 1
    assert 0.25 <= drawn["dropout"][0] < 0.3 < 0.45 < drawn["dropout"][-1] <= 0.5
    assert {type(n) for n in drawn["n_bins"]} == {int}
    assert set(drawn["max_leaves"]) == {10, 20, 30}
    _, *fewer = planned("protocol=tune", "search.n_trials=5", *overrides).values()
    assert [run.key for run in fewer] == [run.key for run in runs[:4]]


@pytest.mark.parametrize("values", ["3", "[]", "'interval(1,0)'", "'tag(log,interval(0,1))'"])
def test_a_bad_search_space_is_refused(values):
    with pytest.raises(InputError, match=r"search\.space\.dropout=.*give a list"):
        planned("protocol=tune", f"search.space.dropout={values}")
