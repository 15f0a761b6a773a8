"""nsdt upload."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def upload(
    results_dir: Annotated[Path, typer.Argument(help="The results_dir of a sweep.")],
    project: Annotated[str, typer.Option(help="The W&B project.")] = "nsdt",
    entity: Annotated[
        str | None, typer.Option(help="The W&B user or team, if not your default.")
    ] = None,
    offline: Annotated[
        bool | None,
        typer.Option(
            "--offline/--online",
            help="Only write offline runs; or send everything, runs on your own data too, and "
            "fail if that is not possible. By default, runs are sent if W&B can be reached.",
        ),
    ] = None,
) -> None:
    """Send a folder's records and tables to W&B, except those that are there already."""
    from nsdt.experiments.wandb.tracking import offline_notice
    from nsdt.experiments.wandb.writer import upload_results

    mode = {None: "auto", True: "offline", False: "online"}[offline]
    outcome = upload_results(results_dir, {"project": project, "entity": entity, "mode": mode})
    if outcome is None:
        print("W&B is disabled (WANDB_MODE or `wandb disabled`); nothing was logged.")
        return
    for problem in outcome.problems:
        print(f"warning: {problem}", file=sys.stderr)
    if outcome.n_sent or outcome.n_present:
        print(f"Runs in {project}: {outcome.n_sent} sent, {outcome.n_present} there already.")
    if outcome.n_offline:
        print(f"Runs kept in {outcome.folder}: {outcome.n_offline}.")
    for obstacle in sorted(outcome.obstacles):
        print(offline_notice(results_dir, obstacle))
    if mode == "online" and outcome.n_offline:
        raise typer.Exit(1)
