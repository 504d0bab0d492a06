"""The gain on marks that other programs draw: editors.py PHOTOS. Needs ImageMagick's `convert`, and ffmpeg."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from PIL import Image

import wmlib
from wmlib import images, metrics, photos, scenes

COUNT, SIDE = 12, 448
WRITE = "convert clean.png -font DejaVu-Serif-Bold -pointsize 40 -gravity center"
WORDS, WHITE, BLACK = "'Example Studio'", "'#ffffff80'", "'#00000080'"
DRAW = "ffmpeg -y -i clean.png -vf drawtext=font=serif:text=Example.test:fontsize=48:x=50:y=200:fontcolor=white@0.5"
COMMANDS = {
    "ImageMagick, plain": f"{WRITE} -fill {WHITE} -annotate 0 {WORDS}",
    "ImageMagick, shadow": f"{WRITE} -fill {BLACK} -annotate +2+2 {WORDS} -fill {WHITE} -annotate 0 {WORDS}",
    "ImageMagick, outline": f"{WRITE} -fill {WHITE} -stroke {BLACK} -annotate 0 {WORDS}",
    "ImageMagick, band": f"{WRITE} -fill {BLACK} -draw 'rectangle 0,190 448,260' -fill {WHITE} -annotate 0 {WORDS}",
    "ImageMagick, Cyrillic": f"{WRITE} -fill {WHITE} -annotate 340x340 'Образец фото'",
    "ImageMagick, tiled": f"{WRITE} ( -size 170x110 xc:none -pointsize 26 -fill {WHITE} -annotate 335x335 Example"
    " -write mpr:tile +delete ) -tile mpr:tile -draw 'rectangle 0,0 448,448'",
    "ffmpeg, plain": DRAW,
    "ffmpeg, shadow": f"{DRAW}:shadowcolor=black@0.5:shadowx=2:shadowy=2",
    "ffmpeg, outline": f"{DRAW}:bordercolor=black@0.5:borderw=2",
    "ffmpeg, box": f"{DRAW}:box=1:boxcolor=black@0.4:boxborderw=12",
}
PUBLISH = "convert {0}.png -resize 80% -quality 85 {0}.jpg"


def run(command: str) -> None:
    subprocess.run(shlex.split(command), cwd=work, check=True, capture_output=True)


def gain(suffix: str) -> float:
    marked, clean = (images.read_rgb(Path(work, name + suffix)) for name in ("marked", "clean"))
    return metrics.psnr(wmlib.remove(marked), clean) - metrics.psnr(marked, clean)


rows, validation = [], photos.split(photos.find(sys.argv[1])).validation
with tempfile.TemporaryDirectory() as work:
    for path in validation[:: max(1, len(validation) // COUNT)][:COUNT]:
        Image.fromarray(scenes.resize(images.read_rgb(path), SIDE)).save(Path(work, "clean.png"))
        run(PUBLISH.format("clean"))
        for kind, command in COMMANDS.items():
            run(f"{command} marked.png")
            run(PUBLISH.format("marked"))
            rows.append((kind, 0, gain(".png"), gain(".jpg")))
columns = ["mark", "doing nothing, dB", "gain, dB", "resized and saved as JPEG"]
print(pd.DataFrame(rows, columns=columns).groupby("mark", sort=False).mean().round(1).to_string())
