import base64
import io
import struct
import zlib

import numpy as np
import pytest
import pyvips
from PIL import Image, ImageCms, ImageOps, IptcImagePlugin, PngImagePlugin

from wmlib import images
from wmlib.errors import WmlibError

ARTIST, COPYRIGHT, ORIENTATION, EXIF_IFD, TAKEN = 315, 33432, 274, 34665, 36867
CREDIT = "© Zoë 写真"
ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{CREDIT}</x:xmpmeta>'.encode()
IPTC = b"\x1c\x02\x50\x00\x06Ann Li"
GREY = 120
# 64x64 pixels of one colour, stored here because nothing that installs with wmlib can encode HEIC
HEIC = """
AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAVZtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAACJpbG9jAAAAAERA
AAEAAQAAAAABegABAAAAAAAAAB4AAAAjaWluZgAAAAAAAQAAABVpbmZlAgAAAAABAABodmMxAAAAAA5waXRtAAAAAAABAAAA1mlwcnAAAAC3aXBjbwAA
AHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbq
SSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAQAAAABBwaXhpAAAAAAMICAgA
AAAXaXBtYQAAAAAAAAABAAEEgQIDBAAAACZtZGF0AAAAGigBrwT4QTJp2/0j///8pDHZfwE4pPRxg2/A
"""


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def photo(size=(48, 32)):
    return Image.fromarray(noise(4, 6, 3)).resize(size, Image.Resampling.BICUBIC)


def exif(**tags):
    block = Image.Exif()
    block.update({{"artist": ARTIST, "orientation": ORIENTATION}[name]: value for name, value in tags.items()})
    return block.tobytes()


def paint_corner(rgb):
    assert rgb.dtype == np.uint8 and rgb.shape[2] == 3
    rgb[:8, :8] = GREY
    return rgb


def rewrite(source, target):
    picture = images.read(source)
    images.write(picture.edited(paint_corner(picture.rgb)), target)
    return target


def psnr(a, b):
    return 10 * np.log10(255**2 / (np.mean((np.asarray(a, float) - np.asarray(b)) ** 2) + 1e-9))


def test_find_is_recursive_follows_links_and_ignores_hidden_files(tmp_path):
    for name in ["b.JPG", "sub/été 1.png", "._b.JPG", ".DS_Store", ".cache/c.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a.jpg").symlink_to(tmp_path / "b.JPG")
    assert images.find(tmp_path) == [tmp_path / name for name in ["a.jpg", "b.JPG", "sub/été 1.png"]]
    with pytest.raises(WmlibError, match="absent"):
        images.find(tmp_path / "absent")


@pytest.mark.parametrize(
    ("max_side", "shape"), [(None, (200, 400)), (900, (200, 400)), (300, (150, 300)), (20, (10, 20))]
)
def test_read_rgb_shrinks_but_never_enlarges(tmp_path, max_side, shape):
    path = tmp_path / "a[1].jpg"
    photo((400, 200)).save(path)
    assert images.read_rgb(path, max_side).shape == (*shape, 3)
    assert np.array_equal(images.read_rgb(path.read_bytes(), max_side), images.read_rgb(path, max_side))
    assert (images.read_rgba(path, max_side)[..., 3] == 255).all()


def test_transparent_parts_show_white_and_keep_their_alpha(tmp_path):
    path = tmp_path / "logo.png"
    logo = Image.fromarray(np.uint8([[0, 1, 2]])).convert("P")
    logo.putpalette([0, 0, 0] * 3)
    logo.save(path, transparency=bytes([0, 128, 255]))
    assert images.read_rgb(path)[0, :, 0].tolist() == [255, 127, 0]
    assert images.read_rgba(path)[0, :, 3].tolist() == [0, 128, 255]
    assert np.asarray(Image.open(rewrite(path, tmp_path / "b.png")))[0, :, 3].tolist() == [0, 128, 255]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("suffix", "bands", "space"),
    [*((s, n, "b-w" if n < 3 else "srgb") for s in ("png", "tif") for n in (1, 2, 3, 4)), ("tif", 4, "cmyk")],
)
def test_only_edited_pixels_change(tmp_path, suffix, bands, space, dtype):
    pixels, source = noise(140, 12, bands, dtype=dtype), tmp_path / f"a.{suffix}"
    deep = {"b-w": "grey16", "srgb": "rgb16"}.get(space, space)
    pyvips.Image.new_from_array(pixels, interpretation=space if dtype == np.uint8 else deep).write_to_file(source)
    result = images.read(rewrite(source, tmp_path / f"b.{suffix}"))
    assert result.pixels.dtype == dtype and result.cmyk == (space == "cmyk")
    assert np.array_equal(result.pixels[8:], pixels[8:]) and np.array_equal(result.pixels[:, 8:], pixels[:, 8:])
    assert np.array_equal(result.pixels[..., result.colors :], pixels[..., result.colors :])
    visible = np.ones((8, 8), bool) if result.alpha is None else result.alpha[:8, :8] > 0
    assert (result.rgb[:8, :8][visible] == GREY).all()


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (401, 3)])
@pytest.mark.parametrize("suffix", ["png", "jpg", "gif"])
def test_odd_sizes_are_kept(tmp_path, size, suffix):
    photo(size).save(tmp_path / f"a.{suffix}")
    assert Image.open(rewrite(tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}")).size == size
    assert max(images.read_rgb(tmp_path / f"a.{suffix}", 16).shape[:2]) <= 16


@pytest.mark.parametrize(("suffix", "mode"), [("webp", "RGBA"), ("webp", "RGB"), ("png", "1"), ("png", "P")])
def test_lossless_files_stay_lossless(tmp_path, suffix, mode):
    image = Image.fromarray(noise(32, 48, 4)[..., : max(3, len(mode))]).convert(mode)
    image.save(tmp_path / f"a.{suffix}", lossless=True, exact=True)
    result = Image.open(rewrite(tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"))
    assert np.array_equal(np.asarray(result.convert("RGBA"))[8:], np.asarray(image.convert("RGBA"))[8:])


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_changed_jpeg_keeps_its_colour_model_and_quality(tmp_path, mode):
    photo((96, 64)).convert(mode).save(tmp_path / "a.jpg")
    result = Image.open(rewrite(tmp_path / "a.jpg", tmp_path / "b.jpg"))
    assert result.mode == mode
    assert psnr(np.asarray(result)[8:], np.asarray(Image.open(tmp_path / "a.jpg"))[8:]) > 45
    converted = Image.open(rewrite(tmp_path / "a.jpg", tmp_path / "b.png"))
    assert psnr(converted.convert("RGB"), result.convert("RGB")) > 42


@pytest.mark.parametrize(
    ("orientation", "source", "target"),
    [(n, "png", "png") for n in range(1, 9)]
    + [
        (6, *pair.split())
        for pair in ["jpg jpg", "jpg png", "tif tif", "tif jpg", "webp webp", "avif avif", "jpg avif"]
    ],
)
def test_the_edit_and_the_result_are_the_right_way_up(tmp_path, orientation, source, target):
    source = tmp_path / f"a.{source}"
    photo().save(source, exif=exif(orientation=orientation))
    upright = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(source.read_bytes()))))
    assert psnr(images.read_rgb(source), upright) > 28
    result = rewrite(source, tmp_path / f"b.{target}").read_bytes()
    assert psnr(ImageOps.exif_transpose(Image.open(io.BytesIO(result))), paint_corner(upright)) > 28


def credited_jpeg(path, iptc=b""):
    tags = Image.Exif()
    tags.update({ARTIST: CREDIT.encode(), COPYRIGHT: "Ann", EXIF_IFD: {TAKEN: "2020:01:02 03:04:05"}})
    photo().save(path, exif=tags, icc_profile=ICC, xmp=XMP, dpi=(300, 300))
    if iptc:
        block = b"Photoshop 3.0\x008BIM\4\4\0\0" + len(iptc).to_bytes(4) + iptc + b"\0"
        path.write_bytes(b"\xff\xd8\xff\xed" + (len(block) + 2).to_bytes(2) + block + path.read_bytes()[2:])
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif"])
def test_metadata_survives_a_change_of_format_and_back(tmp_path, suffix):
    there = rewrite(credited_jpeg(tmp_path / "a.jpg"), tmp_path / f"b.{suffix}")
    for path in (there, rewrite(there, tmp_path / f"c.{suffix}"), rewrite(there, tmp_path / "d.jpg")):
        image = Image.open(path)
        tags = image.getexif()
        assert tags[ARTIST].encode("latin-1").decode() == CREDIT and tags[COPYRIGHT] == "Ann"
        assert tags.get_ifd(EXIF_IFD)[TAKEN] == "2020:01:02 03:04:05"
        assert image.info["icc_profile"] == ICC and image.info["xmp"] == XMP


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_iptc_survives_a_change_of_format_and_back(tmp_path, suffix):
    there = rewrite(credited_jpeg(tmp_path / "a.jpg", IPTC), tmp_path / f"b.{suffix}")
    assert IptcImagePlugin.getiptcinfo(Image.open(rewrite(there, tmp_path / "c.jpg")))[2, 80] == b"Ann Li"


@pytest.mark.parametrize("comment", [CREDIT.encode(), "© Zoë".encode("latin-1")])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif"])
def test_a_jpegs_comment_is_kept(tmp_path, suffix, comment):
    photo().save(tmp_path / "a.jpg", comment=comment, exif=exif(artist="Ann"))
    result = Image.open(rewrite(tmp_path / "a.jpg", tmp_path / f"b.{suffix}"))
    kept = result.info.get("comment") or (result.info.get("Comment") or result.getexif()[270]).encode("latin-1")
    assert (kept, result.getexif()[ARTIST]) == (comment, "Ann")


def test_png_text_and_gamma_are_kept_and_credits_move_to_exif(tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", CREDIT)
    info.add_text("Copyright", "Zoë")
    info.add(b"gAMA", (35000).to_bytes(4))
    photo().save(tmp_path / "a.png", pnginfo=info)
    png = Image.open(rewrite(tmp_path / "a.png", tmp_path / "b.png"))
    assert png.text == {"Author": CREDIT, "Copyright": "Zoë"} and png.info["gamma"] == 0.35
    tags = Image.open(rewrite(tmp_path / "a.png", tmp_path / "b.jpg")).getexif()
    assert [tags[tag].encode("latin-1").decode() for tag in (ARTIST, COPYRIGHT)] == [CREDIT, "Zoë"]


def test_the_exif_preview_of_the_unedited_picture_is_dropped(tmp_path):
    image, preview = pyvips.Image.new_from_array(np.asarray(photo()), interpretation="srgb"), io.BytesIO()
    photo((12, 8)).save(preview, "JPEG")
    image.set_type(pyvips.GValue.blob_type, "jpeg-thumbnail-data", preview.getvalue())
    image.write_to_file(tmp_path / "a.jpg")
    assert preview.getvalue() in (tmp_path / "a.jpg").read_bytes()
    assert preview.getvalue() not in rewrite(tmp_path / "a.jpg", tmp_path / "b.jpg").read_bytes()


def test_a_format_that_would_drop_something_is_refused(tmp_path):
    credited_jpeg(tmp_path / "iptc.jpg", IPTC)
    photo().save(tmp_path / "exif.jpg", exif=exif(artist="Ann"))
    Image.fromarray(noise(9, 9, 4)).save(tmp_path / "alpha.png")
    for source, target, cause in [
        ("iptc.jpg", "b.webp", "IPTC"),
        ("iptc.jpg", "b.gif", "IPTC"),
        ("exif.jpg", "b.gif", "EXIF"),
        ("alpha.png", "b.jpg", "transparency"),
        ("alpha.png", "b.heic", "cannot write"),
    ]:
        with pytest.raises(WmlibError, match=f"{target}: .*{cause}"):
            rewrite(tmp_path / source, tmp_path / target)
        assert not (tmp_path / target).exists()


@pytest.mark.parametrize(("written", "format"), [("WEBP", "webp"), ("AVIF", "avif"), ("MPO", "jpeg")])
def test_files_are_opened_by_content(tmp_path, written, format):
    second_view = {"save_all": True, "append_images": [photo()]} if written == "MPO" else {}
    photo().save(tmp_path / "a.jpg", written, **second_view)
    assert images.read(tmp_path / "a.jpg").format == format


def test_heic_is_decoded():
    picture = images.read(base64.b64decode(HEIC))
    assert picture.format == "heic"
    assert np.allclose(picture.rgb, (200, 100, 50), atol=4)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif"])
def test_several_frames_are_refused(tmp_path, suffix):
    photo().save(tmp_path / f"a.{suffix}", save_all=True, append_images=[ImageOps.flip(photo())])
    with pytest.raises(WmlibError, match=f"a.{suffix}: has several frames"):
        images.read(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("read", [images.read, images.read_rgb])
def test_broken_files_get_one_line_with_name_and_cause(tmp_path, read):
    causes = {"empty.jpg": "empty", "page.jpg": "not a JPEG", "absent.jpg": "No such file", "float.tif": "float"}
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    photo().convert("F").save(tmp_path / "float.tif")
    for name in ("half.jpg", "half.png"):
        Image.fromarray(noise(64, 64, 3)).save(tmp_path / name)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:2000])
        causes[name] = "truncated"
    for name, cause in causes.items():
        with pytest.raises(WmlibError, match=rf"\A[^\n]*{name}: .*{cause}.*\Z"):
            read(tmp_path / name)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    photo().save(tmp_path / "a.png")
    png, header = (tmp_path / "a.png").read_bytes(), b"IHDR" + struct.pack(">II5B", 20000, 10001, 8, 2, 0, 0, 0)
    with pytest.raises(WmlibError, match="20000x10001 is over the limit of 200 megapixels"):
        images.read(png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:])


@pytest.mark.parametrize("shape", [(9, 12), (9, 12, 1), (9, 12, 3), (9, 12, 4)])
def test_apply_returns_a_new_array_of_the_same_shape(shape):
    image = noise(*shape)
    result = images.apply(image, paint_corner)
    assert result.shape == shape and result.dtype == np.uint8
    assert np.array_equal(image, noise(*shape)) and np.array_equal(result[8:], image[8:])
    assert (images.as_rgb(result)[0, 0] == GREY).all()
    assert not np.shares_memory(images.apply(image, lambda rgb: rgb), image)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "CMYK", "I", "I;16", "I;16B", "1", "P", "PA", "YCbCr"])
def test_apply_keeps_a_pil_images_mode_and_info(mode):
    image = photo().convert("I" if mode.startswith("I") else "P" if mode == "PA" else "RGB").convert(mode)
    image.info["icc_profile"], before = ICC, image.tobytes()
    result = images.apply(image, paint_corner)
    assert result.mode == {"1": "L", "P": "RGB", "PA": "RGBA", "YCbCr": "RGB"}.get(mode, mode)
    assert result.info["icc_profile"] == ICC and image.tobytes() == before
    assert np.array_equal(np.asarray(result)[8:], np.asarray(image.convert(result.mode))[8:])
    assert (images.as_rgb(result)[:8, :8] == GREY).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pil_images_are_edited_upright_and_returned_as_stored(tmp_path, orientation):
    photo().save(tmp_path / "a.png", exif=exif(orientation=orientation))
    image = Image.open(tmp_path / "a.png")
    upright, result = np.array(ImageOps.exif_transpose(image)), images.apply(image, paint_corner)
    assert np.array_equal(images.orient_like(upright, image), np.asarray(image))
    assert result.size == image.size
    assert np.array_equal(ImageOps.exif_transpose(result), paint_corner(upright))
    here = upright[..., 0] > 127
    Image.fromarray(here).save(tmp_path / "mask.png")
    assert np.array_equal(images.as_mask(tmp_path / "mask.png", image), here)
    assert np.array_equal(images.as_mask(images.orient_like(here, image), image), here)


@pytest.mark.parametrize(
    "bad", [np.zeros((4, 4, 3)), noise(0, 4, 3), noise(4), noise(2, 4, 4, 3), noise(4, 4, 5), "a.jpg", None]
)
def test_apply_explains_what_it_takes(bad):
    with pytest.raises(WmlibError, match="expected a"):
        images.apply(bad, paint_corner)


def test_masks_of_every_kind_agree(tmp_path):
    here = np.zeros((32, 48), bool)
    here[3:13, 5:21] = True
    white = here * np.uint8(255)
    black_on_layer = np.dstack([0 * white] * 3 + [white])
    Image.fromarray(white).save(tmp_path / "mask.jpg")
    Image.fromarray(black_on_layer).save(tmp_path / "layer.png")
    opaque = Image.fromarray(white).convert("RGBA")
    for mask in [
        here,
        here.astype(np.uint8),
        black_on_layer,
        opaque,
        tmp_path / "mask.jpg",
        str(tmp_path / "layer.png"),
    ]:
        assert np.array_equal(images.as_mask(mask, photo()), here)
    with pytest.raises(WmlibError, match="mask is 48x32 but the image is 10x20"):
        images.as_mask(here, photo((10, 20)))
