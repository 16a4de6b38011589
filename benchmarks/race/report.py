"""The race as a Markdown table and as a picture of gap against time."""

from pathlib import Path

from .contenders import CONTENDERS, OURS
from .heat import PEER_GAP, Heat

_LEAST_GAP = 1e-12  # where the picture draws anything smaller


def table(heats: list[Heat]) -> str:
    lines = ["| Workload | fastlogreg | Gap | Fastest peer | Its time | Its gap | Ratio |"]
    lines.append("|---|--:|--:|---|--:|--:|--:|")
    for heat in heats:
        ours, peer = heat.ours, heat.peer
        assert ours is not None
        cells = [f"`{heat.workload}`", f"{ours.seconds:.3g} s", f"{heat.gap(ours):.0e}"]
        if peer is None:
            cells += [f"none within {PEER_GAP:.0e}", "", "", ""]
        else:
            cells += [f"{peer.contender}, `tol={peer.tol:.0e}`", f"{peer.seconds:.3g} s"]
            cells += [f"{heat.gap(peer):.0e}", f"{peer.seconds / ours.seconds:.1f}x"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def draw(heats: list[Heat], path: Path) -> None:
    """Each point is one whole fit at some tolerance."""
    from matplotlib.figure import Figure

    rows = -(-len(heats) // 5)
    columns = -(-len(heats) // rows)
    figure = Figure(figsize=(max(2.8 * columns, 9), 2.8 * rows + 0.7), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
    lines = {}
    for panel, heat in zip(panels.flat, heats, strict=False):
        for index, name in enumerate(CONTENDERS):
            by_tolerance = {run.tol: run for run in heat.runs if run.contender == name}
            by_tolerance.pop(1e-13, None)  # our first fit, which may have compiled
            runs = sorted(by_tolerance.values(), key=lambda run: -run.tol)
            if runs:
                (lines[name],) = panel.loglog(
                    [run.seconds for run in runs],
                    [max(heat.gap(run), _LEAST_GAP) for run in runs],
                    "o-",
                    color="black" if name == OURS else f"C{index - 1}",
                    markersize=4,
                )
        panel.axhline(PEER_GAP, color="grey", linestyle=":")
        panel.set(title=heat.workload, xlabel="seconds")
        panel.tick_params(which="minor", labelbottom=False)
    for panel in panels.flat[len(heats) :]:
        panel.remove()
    for panel in panels[:, 0]:
        panel.set_ylabel("relative gap")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=6, frameon=False)
    figure.savefig(path, dpi=90)
