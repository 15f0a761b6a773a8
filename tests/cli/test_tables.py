from tests.reports.made_up import record, save


def test_it_prints_table_2_and_says_what_it_left_out(nsdt, tmp_path):
    mine = [record(model="dtree", accuracy=0.61, budget="smoke")]
    mine += [record(model="dtree", seed=seed) for seed in (0, 1)]
    folder = save(tmp_path / "mine", mine)
    theirs = save(tmp_path / "theirs", [record(model="dtree", accuracy=0.65)])
    outcome = nsdt("tables", folder, "--budget", "smoke", "--published", theirs)
    assert outcome.status == 0
    rows = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert {"Higgs These runs 0.610", "Higgs Published 0.650"} <= set(rows)
    assert rows[-1] == f"Wrote {folder / 'REPORT.md'}"
    assert "left out: 2 runs at the cpu budget" in outcome.err


def test_it_refuses_in_one_line_and_writes_nothing(nsdt, tmp_path):
    own = save(tmp_path / "own", [record(overrides={"model.depth": 2})])
    preset = save(tmp_path / "preset", [record()])
    for arguments, cause in [
        ([tmp_path / "typo"], "typo' holds no readable record"),
        ([own], "use `nsdt compare`"),
        ([preset, "--budget", "gpu"], "budget 'gpu'; choose from cpu"),
        ([preset, "--published", tmp_path / "typo"], "typo' has no runs/"),
    ]:
        outcome = nsdt("tables", *arguments)
        assert outcome.status == 1
        assert cause in outcome.err
        assert "\n" not in outcome.err
    assert not list(tmp_path.rglob("REPORT.md"))


def test_it_prints_the_ranks_of_a_leaderboard_with_one_task(nsdt, tmp_path):
    runs = [record(model=model, variant="leaderboard") for model in ("dtree", "gnsdt")]
    assert nsdt("tables", save(tmp_path, runs)).out.count("Mean rank") == 1
