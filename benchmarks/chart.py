"""Draws a race: each engine's speed over NumPy's, for each workload and size."""

import matplotlib.pyplot as plt

MARKERS = {"jax.jit": "s", "torch.compile": "^", "numexpr": "D", "bottleneck": "x", "numbagg": "+"}


def draw(rows, times, path):
    names, sizes = (list(dict.fromkeys(column)) for column in zip(*rows, strict=True))
    plt.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, panels = plt.subplots(
        1, len(sizes), sharex=True, sharey=True, squeeze=False, layout="constrained",
        figsize=(4.5 * len(sizes), 1 + 0.19 * len(names)),
    )  # fmt: skip
    for panel, size in zip(panels[0], sizes, strict=True):
        places = [k for k, row in enumerate(rows) if row[1] == size]
        for engine in (*(each for each in MARKERS if each in times), "ndx"):
            speeds = [times[engine][k] and times["numpy"][k] / times[engine][k] for k in places]
            style = (
                {"marker": MARKERS[engine], "color": "#8a8f98", "markersize": 4}
                if engine in MARKERS
                else {"marker": "o", "color": "#d9480f"}
            )
            panel.plot(speeds, names, linestyle="", label=engine, **style)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(xscale="log", title=f"{size:,} elements", xlabel="speed over NumPy")
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.grid(color="#e9ecef")
    panel.set_ylim(len(names), -1)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
