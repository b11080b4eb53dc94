"""Draws docs/peers.png from the table in docs/performance.md that sets driftlane beside the programs it replaces."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = {"avx2": "#3b75af", "avx512": "#e69f00"}


def read_rows() -> list[dict[str, str]]:
    text = (DOCS / "performance.md").read_text()
    lines = text[text.index("| task | input |") :].split("\n\n")[0].splitlines()
    names, _rule, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def main() -> None:
    rows = read_rows()
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for side, (back_end, colour) in enumerate(COLOURS.items()):
        ratios = [row["times as fast"].split(" / ")[side] for row in rows]
        places = [place + 0.4 * side - 0.2 for place in range(len(rows))]
        bars = axes.barh(places, list(map(float, ratios)), 0.4, color=colour, label=back_end)
        axes.bar_label(bars, ratios, padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [f"{row['task']}, {row['input']}: {row['against']}" for row in rows])
    axes.set(xscale="log", xlim=(1, 100), ylim=(len(rows) - 0.4, -0.6), xlabel="times as fast, on one thread")
    axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    figure.savefig(DOCS / "peers.png", dpi=110)


if __name__ == "__main__":
    main()
