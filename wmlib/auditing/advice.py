"""Changes worth trying on a mark, and what the measurements say in plain words."""

from dataclasses import replace

import pandas as pd

from wmlib.auditing.attacks import DESCRIPTIONS
from wmlib.marks.owner import Mark

AS_GIVEN = "your mark as it is"


def changes(mark: Mark) -> dict[str, Mark]:
    """Marks that differ from this one in one setting, each under its wording and its option for `wmlib mark`."""
    size, angle = mark.size_and_angle()
    shift, opacity = ("raise", mark.opacity + 0.25) if mark.opacity < 0.7 else ("lower", mark.opacity - 0.25)
    larger = min(1, round(1.6 * size, 2)) or size
    color = "white" if mark.color == "black" else "black"
    tried = {
        "harden it (--harden)": replace(mark, harden=True),
        f"{shift} the opacity (--opacity {opacity:g})": replace(mark, opacity=opacity),
        "make it solid (--opacity 1)": replace(mark, opacity=1),
        f"make it larger (--size {larger:g})": replace(mark, size=larger),
        f"make it {color} (--color {color})": replace(mark, color=color),
        "make it grey (--color gray)": replace(mark, color="gray"),
    }
    if mark.tiled:
        tried["use one large mark (no --tiled, --size 0.8)"] = replace(mark, tiled=False, size=0.8)
    else:
        position = "random" if mark.position in ("center", None) else "center"
        tried[f"move it (--position {position})"] = replace(mark, position=position)
        tried["repeat it (--tiled --size 0.2)"] = replace(mark, tiled=True, size=0.2)
        if not angle:
            tried["tilt it (--angle 30)"] = replace(mark, angle=30)
    return {wording: changed for wording, changed in tried.items() if changed != mark}


def by_attack(table: pd.DataFrame) -> pd.DataFrame:
    """The owner's mark under each attack, strongest first. `left` is the share of the mark's error that remains."""
    means = table[table.change == AS_GIVEN].groupby("attack", sort=False)[["visibility", "error", "crop_left"]].mean()
    return means.assign(left=means.error / means.visibility).sort_values("error", kind="stable")


def by_change(table: pd.DataFrame) -> pd.DataFrame:
    """Each mark under its own strongest attack, toughest first, on the photos that all of them were tried on."""
    shared = table[table.number <= table.groupby("change").number.max().min()]
    means = shared.groupby(["change", "attack"], sort=False)[["visibility", "error", "crop_left"]].mean().reset_index()
    strongest = means.loc[means.groupby("change", sort=False).error.idxmin()].set_index("change")
    strongest["error_alone"] = means[means.attack != "collection"].groupby("change").error.min()
    return strongest.sort_values("error", ascending=False, kind="stable")


def verdict(table: pd.DataFrame) -> str:
    attacks = by_attack(table)
    left, crop_left = attacks.left.iloc[0], attacks.crop_left.iloc[0]
    outcome = f"{DESCRIPTIONS[attacks.index[0]]} takes away {1 - left:.0%} of it"
    if left < 0.2:
        sentence = f"Your watermark comes off almost completely: {outcome}"
    elif left < 0.5:
        sentence = f"Your watermark mostly comes off, but leaves traces: {outcome}"
    else:
        sentence = f"Your watermark is hard to erase with these tools: the best of them takes away {1 - left:.0%} of it"
    return sentence + (f"; simply cropping it off keeps {crop_left:.0%} of the picture." if crop_left >= 0.6 else ".")
