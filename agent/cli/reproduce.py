"""The command that reruns the published experiments."""

from importlib.util import find_spec
from pathlib import Path

import click

from ...core.errors import FovealError
from .options import PATH, unused_memory_option
from .terminal import explain_compiling, note, progress, report


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per result.")
@click.option("--faces", type=PATH, metavar="DIR", help="Faces of 14 or more people, each cropped from brow to chin.")
@click.option("--plots", type=PATH, metavar="DIR", help="Save the curves there.")
@unused_memory_option
def reproduce(name: str | None, as_json: bool, faces: Path | None, plots: Path | None) -> None:
    """Rerun the experiments of the thesis and the paper, or the one called NAME, beside the published results."""
    from ..iconic.experiments.catalogue import experiments
    from ..records import to_json

    every, group = experiments(faces), (name or "").partition("/")[0]
    if name and group not in every:
        cure = "it needs --faces DIR" if group == "faces" else f"choose from {', '.join(every)} and faces"
        raise click.BadParameter(f"cannot run {name!r}; {cure}", param_hint="NAME")
    if plots and not find_spec("matplotlib"):
        raise FovealError('Plots need matplotlib: run pip install ".[plots]" in Foveal\'s folder')
    if faces and not faces.is_dir():
        raise FovealError(f"{faces}: no such folder")
    explain_compiling()
    chosen = [experiment for key, experiment in every.items() if group in ("", key)]
    results = (result for experiment in progress(chosen, "experiment") for result in experiment())
    is_any = False
    for result in (result for result in results if name in (None, group, result.name)):
        is_any = True
        if as_json:
            report(to_json({key: getattr(result, key) for key in ("name", "published", "measured", "agrees")}))
        else:
            verdict = "agrees" if result.agrees else "DISAGREES"
            report(f"{result.name}: {verdict}\n  published  {result.published}\n  measured   {result.measured}")
        if plots and result.plot:
            from ..iconic.experiments.plots import save_plot

            save_plot(result.plot, plots / f"{result.name.replace('/', '_')}.png")
    if not is_any:
        raise click.BadParameter(f"{group} has no result called {name!r}", param_hint="NAME")
    if not (name or faces):
        note("The paper's experiments on faces were left out; they need --faces DIR.")
