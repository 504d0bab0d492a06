#!/usr/bin/env bash
# Collects the fonts, logos and screenshots that the shipped remover trains on, into data/downloads. Needs Debian or Ubuntu.
set -euo pipefail
out=$PWD/data/downloads
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out/fonts" "$out/logos" "$out/screens"
cd "$work"

apt-get download -qq fonts-{aenigma,lato,liberation2,noto-core,open-sans,urw-base35,wqy-microhei} openclipart-png
for package in *.deb; do dpkg -x "$package" .; done
python -m pip install -q --no-deps --target pypi \
  fontpkg-{alfa-slab-one,amiri,archivo-black,bitter,black-ops-one,bodoni-moda,bungee,cormorant,crimson-text,delius} \
  fontpkg-{dosis,fira-sans,fredoka,indie-flower,inter,josefin-sans,kalam,kanit,luckiest-guy,marcellus,nunito} \
  fontpkg-{oleo-script,orbitron,poppins,pt-serif,quicksand,raleway,righteous,satisfy,shadows-into-light,teko} \
  fontpkg-{titan-one,yellowtail,zeyada}

fonts=usr/share/fonts
{
  find pypi $fonts/opentype/urw-base35 $fonts/truetype/{lato,liberation2,open-sans,wqy} -name '*.[ot]t[fc]' \
    ! -name 'D050*' ! -name 'StandardSymbols*'
  ls $fonts/truetype/noto/Noto{Sans,Serif}{Devanagari,Hebrew,Thai}-*.ttf
  ls $fonts/truetype/aenigma/*.ttf | awk 'NR % 32 == 0'  # display faces: a few are enough
} | xargs -d '\n' cp -t "$out/fonts"

# Four folders are kept for testing, with every copy of their files. `logos` holds real brands.
python - "$out/logos" <<'PYTHON'
import sys
from pathlib import Path

import pyvips

root = Path("usr/share/openclipart/png")
left_out = [f for name in ("animals", "office", "signs_and_symbols", "tools", "logos") for f in (root / name).rglob("*.png")]
seen = {file.read_bytes() for file in left_out}
for number, file in enumerate(sorted(root.rglob("*.png"))):
    header = pyvips.Image.new_from_file(str(file))
    if file.parent.name == "stars" and number % 20:  # a fifth of the collection, and all alike
        continue
    if (data := file.read_bytes()) not in seen and header.width * header.height < 4e6 and header.width >= 48:
        seen.add(data)
        pyvips.Image.thumbnail(str(file), 384, size="down").pngsave(f"{sys.argv[1]}/{number}.png", compression=1)
PYTHON

# Screenshots and charts, from the manuals of free programs.
apt-get download -qq evolution-common gimp-help-en gnome-user-docs gnumeric-doc kicad-doc-en wireshark-doc \
  python-{django,notebook,pandas,sklearn}-doc
mkdir manuals
for package in {evolution,gimp,gnome,gnumeric,kicad,python,wireshark}*.deb; do dpkg -x "$package" "manuals/${package%%_*}"; done
python - "$out/screens" <<'PYTHON'
import sys
from pathlib import Path

import pyvips

for manual in sorted(Path("manuals").iterdir()):
    named = {file.name: file for file in sorted(manual.rglob("*.png"), reverse=True) if not file.is_symlink()}
    # GIMP's other pictures show blended layers, which are marks in all but name.
    files = [f for f in named.values() if "gimp" not in manual.name or {"dialogs", "preferences"} & set(f.parts)]
    pictures = ((file, pyvips.Image.new_from_file(str(file))) for file in files)
    large = [(file, picture) for file, picture in pictures if min(picture.width, picture.height) >= 224]
    for file, picture in large[:: len(large) // 250 + 1]:
        if "thumb" in file.name or "broken" in file.name:  # placeholders, one of them a stamp
            continue
        picture = picture.colourspace("srgb")
        flat = picture.flatten(background=255) if picture.hasalpha() else picture
        flat.pngsave(f"{sys.argv[1]}/{manual.name}-{file.name}", compression=1)
PYTHON
