"""Made-up wording for random marks. Names are built from syllables, so that none is a real agency's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wmlib.marks import fonts
from wmlib.marks.assets import pick

WORDS = (  # noqa: SIM905
    "sample proof preview draft copy copyright watermark photo photography studio images gallery archive original "
    "confidential demo media design pictures stock licensed property only rights reserved private example review "
    "wedding travel news daily quality express visual journal market zoom frame light pixel void final"
).split()
FORMS = (
    "{word}", "{name}", "{name} {word}", "© {name} {other}", "© {year} {name}", "{name}.example", "@{name}_{word}",
    "www.{name}.test", "{word} {number}", "{name} & {other}", "photo by {name}", "do not {word}", "{name}®",
    "{word} #{number}", "{name} | {year}",
)  # fmt: skip
SCRIPTS = {  # first and last letter
    "Cyrillic": (0x410, 0x44F),
    "Greek": (0x3B1, 0x3C9),
    "Arabic": (0x627, 0x63A),
    "Hebrew": (0x5D0, 0x5EA),
    "Devanagari": (0x915, 0x939),
    "Thai": (0xE01, 0xE2E),
    "Chinese": (0x4E00, 0x9FA5),
    "Japanese": (0x3042, 0x3093),
    "Korean": (0xAC00, 0xD7A3),
}


def _name(rng: np.random.Generator) -> str:
    syllables = (pick(rng, "bcdfghjklmnpqrstvwxyz") + pick(rng, "aeiouaeo") for _ in range(rng.integers(1, 5)))
    return "".join(syllables) + pick(rng, ["", "n", "s", "r", "ll", "t"])


def latin(rng: np.random.Generator) -> str:
    parts = {"word": pick(rng, WORDS), "year": rng.integers(1990, 2040), "number": rng.integers(10, 99999)}
    text = pick(rng, FORMS).format(name=_name(rng), other=_name(rng), **parts)
    return pick(rng, [text, text.title(), text.title(), text.upper(), text.upper()])


def random_phrase(rng: np.random.Generator, choices: Sequence[Path]) -> tuple[str, Path]:
    """Return a phrase and a font that can draw it. One in seven is in another script than Latin."""
    if rng.random() < 1 / 7:
        first, last = pick(rng, list(SCRIPTS.values()))
        words = (
            "".join(map(chr, rng.integers(first, last + 1, rng.integers(2, 7)))) for _ in range(rng.integers(1, 3))
        )
        text = " ".join(words)
        if able := [font for font in choices if not fonts.missing(font, text)]:
            return text, pick(rng, able)
    text = latin(rng)
    return text, font_for(rng, choices, text)


def font_for(rng: np.random.Generator, choices: Sequence[Path], text: str) -> Path:
    """A random one of `choices` that can draw `text`."""
    able = (choices[index] for index in rng.permutation(len(choices)) if not fonts.missing(choices[index], text))
    return next(able, None) or fonts.for_text(text)
