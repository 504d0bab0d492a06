import re

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin
from test_images import CREDIT, ICC, XMP, noise, photo, rewrite

from wmlib import images, metrics
from wmlib.errors import WmlibError
from wmlib.formats import gif

SRGB, P3, PQ, HLG = (1, 13), (12, 13), (9, 16), (9, 18)  # primaries and transfer


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("colors", [2, 100, 255, 256])
def test_a_gifs_untouched_pixels_stay_exact(tmp_path, colors, transparent):
    photo((160, 120)).quantize(colors).save(tmp_path / "a.gif", **{"transparency": 0} if transparent else {})
    before = images.read(tmp_path / "a.gif")
    rgb = before.rgb
    rgb[:40] = np.clip(rgb[:40] + noise(40, 160, 3) // 32 - np.int16(4), 0, 255)
    images.write(edited := before.edited(rgb), tmp_path / "b.gif")
    after, expected = images.read_rgba(tmp_path / "b.gif"), images.read_rgba(tmp_path / "a.gif")
    solid = expected[..., 3] > 0
    assert solid.all() != transparent and np.array_equal(after[..., 3], expected[..., 3])
    assert np.array_equal(after[40:][solid[40:]], expected[40:][solid[40:]])
    assert metrics.rmse(images.read(tmp_path / "b.gif").rgb, edited.rgb) < metrics.rmse(before.rgb, edited.rgb)


def test_a_full_palette_makes_room_for_a_colour_unlike_any_in_it(tmp_path):
    Image.linear_gradient("L").save(tmp_path / "a.gif")
    picture = images.read(tmp_path / "a.gif")
    rgb = picture.rgb
    rgb[:40, :40] = (255, 0, 0)
    images.write(picture.edited(rgb), tmp_path / "b.gif")
    assert np.abs(images.read_rgb(tmp_path / "b.gif") - rgb.astype(int)).max() <= 2


@pytest.mark.parametrize("shape", [(9, 7, 1), (9, 7, 2), (40, 40, 3), (40, 40, 4)])
def test_any_picture_becomes_the_same_gif_each_time(tmp_path, shape):
    for name in "ab":
        images.write(picture := images.Picture(noise(*shape)), tmp_path / f"{name}.gif")
    assert (tmp_path / "a.gif").read_bytes() == (tmp_path / "b.gif").read_bytes()
    result = images.read_rgba(tmp_path / "a.gif")
    solid = np.ones(shape[:2], bool) if picture.alpha is None else picture.alpha >= 128
    assert np.array_equal(result[..., 3] > 0, solid)
    assert np.abs(result[..., :3] - picture.rgb.astype(int))[solid].mean() < 10


@pytest.mark.parametrize("suffix", ["gif", "jpg", "png"])
def test_a_gifs_credits_are_kept_from_before_and_after_its_pixels(tmp_path, suffix):
    comment = CREDIT.encode() * 30  # longer than one of its blocks
    photo().save(tmp_path / "a.gif", comment=comment, include_color_table=True)
    late = gif.XMP + XMP + gif.XMP_END + b"!\xfe\3Ann\0;"
    (tmp_path / "a.gif").write_bytes((tmp_path / "a.gif").read_bytes()[:-1] + late)
    path = rewrite(tmp_path / "a.gif", tmp_path / f"b.{suffix}")
    assert path.read_bytes().count(b"Ann") == 1
    info = Image.open(path).info
    kept = images.read(path).metadata
    assert (b"\n".join(kept.comments) or info["Comment"].encode("latin-1")) == comment + b"\nAnn"
    assert kept.xmp == XMP


def test_a_gif_holds_a_profile(tmp_path):
    photo().save(tmp_path / "a.png", icc_profile=ICC)
    there = rewrite(tmp_path / "a.png", tmp_path / "b.gif")
    assert Image.open(rewrite(there, tmp_path / "c.png")).info["icc_profile"] == ICC


def with_code_points(path, points, **options):
    if path.suffix == ".png":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([*points, 0, 1]))
        photo().save(path, pnginfo=chunks, **options)
    else:
        photo().save(path, **options)
        box = b"colrnclx" + bytes([0, points[0], 0, points[1]])
        path.write_bytes(re.sub(b"colrnclx....", lambda _: box, path.read_bytes(), flags=re.DOTALL))
    return path


@pytest.mark.parametrize("points", [P3, PQ, HLG])
@pytest.mark.parametrize("suffix", ["png", "avif"])
def test_code_points_reach_a_png(tmp_path, suffix, points):
    data = rewrite(with_code_points(tmp_path / f"a.{suffix}", points), tmp_path / "b.png").read_bytes()
    assert 0 < data.find(b"\4cICP" + bytes([*points, 0, 1])) < data.find(b"IDAT")


@pytest.mark.parametrize("target", ["jpg", "webp", "tif", "avif"])
@pytest.mark.parametrize("suffix", ["png", "avif"])
def test_other_formats_get_a_profile_or_are_refused(tmp_path, suffix, target):
    def result(points, **options):
        path = rewrite(with_code_points(tmp_path / f"a.{suffix}", points, **options), tmp_path / f"b.{target}")
        return images.read(path).metadata.icc

    assert result(SRGB) == b""
    assert result(PQ, icc_profile=ICC) == ICC
    (tmp_path / "p3.icc").write_bytes(result(P3))
    red = ImageCms.getOpenProfile(str(tmp_path / "p3.icc")).profile.red_colorant[0]
    assert red == pytest.approx((0.515, 0.241, 0), abs=0.003)
    with pytest.raises(WmlibError, match=r"HDR .* choose png"):
        result(PQ)


def test_a_comment_too_long_for_jpeg_is_refused(tmp_path):
    photo().save(tmp_path / "a.gif", comment=b"x" * 70_000)
    with pytest.raises(WmlibError, match=r"b\.jpg: cannot be encoded"):
        rewrite(tmp_path / "a.gif", tmp_path / "b.jpg")
