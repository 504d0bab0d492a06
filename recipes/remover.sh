#!/usr/bin/env bash
# Trains the shipped remover into runs/: remover.sh PHOTOS. Run gather.sh first. Run it again to resume.
set -euo pipefail
photos=$1
stage() {
  wmlib train -o "runs/s$1" --photos "$photos" --fonts data/downloads/fonts --logos data/downloads/logos -p seed "$1" \
    -p favor cid22 -p warmup 60 -p checkpoint_every 500 -p validation_pairs 64 "${@:2}"
}
harder=(--screens data/downloads/screens -p hard runs/hard.txt)

# Small crops and easy marks get a new network started; large ones teach it what to leave alone.
stage 1 --start imagenet --steps 1500 -p marks easy -p crop 96 -p batch 12 -p learning_rate 8e-4 -p decay 0
stage 2 --start runs/s1 --steps 7000 -p crop 128 -p batch 14 -p learning_rate 7e-4 -p decay 0
[ -s runs/hard.txt ] || python recipes/mine.py runs/s2 "$photos" > runs/hard.txt
stage 3 --start runs/s2 --steps 5500 -p crop 160 -p batch 10 -p learning_rate 6e-4 -p decay 0 "${harder[@]}"
stage 4 --start runs/s3 --steps 10005 -p crop 192 -p batch 8 -p learning_rate 5e-4 -p decay 0.95 "${harder[@]}"
stage 5 --start runs/s4 --steps 1500 -p crop 224 -p batch 6 -p learning_rate 4e-4 -p decay 0 "${harder[@]}"
stage 6 --start runs/s5 --steps 10957 -p crop 224 -p batch 6 -p learning_rate 4e-4 -p decay 0.9 "${harder[@]}"
stage 7 --start runs/s6 --steps 1500 -p crop 192 -p batch 8 -p learning_rate 4e-4 -p decay 0 "${harder[@]}"
[ -s runs/hard7.txt ] || python recipes/mine.py runs/s7 "$photos" > runs/hard7.txt
harder=(--screens data/downloads/screens -p hard runs/hard7.txt)
stage 8 --start runs/s7 --steps 14263 -p crop 224 -p batch 6 -p learning_rate 4e-4 -p decay 0.8 "${harder[@]}"
[ -s runs/hard8.txt ] || python recipes/mine.py runs/s8 "$photos" > runs/hard8.txt
harder=(--screens data/downloads/screens -p hard runs/hard8.txt)
stage 9 --start runs/s8 --steps 8752 -p crop 224 -p batch 6 -p learning_rate 4e-4 -p decay 0.85 "${harder[@]}"

python recipes/average.py runs/mean9.safetensors runs/s8 runs/s9
[ -s runs/hard9.txt ] || python recipes/mine.py runs/mean9.safetensors "$photos" > runs/hard9.txt
harder=(--screens data/downloads/screens -p hard runs/hard9.txt)
# This stage sees more pixels than all the others together: give it a GPU.
stage 10 --start runs/mean9.safetensors --steps 12250 -p crop 288 -p batch 48 -p learning_rate 6e-4 -p warmup 300 \
  -p decay 0.7 "${harder[@]}"

python recipes/average.py runs/remover.safetensors runs/s10
python recipes/history.py runs/s{1..10} > runs/remover_history.csv
