"""Long metadata is kept, and copies of the unedited picture are not."""

import base64
import hashlib
import io
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PIL import Image, IptcImagePlugin, PngImagePlugin

from wmlib import images
from wmlib.errors import WmlibError
from wmlib.formats import extended_xmp, previews

TERMS = "© Zoë & Ann. " * 9000
RIGHTS, PHONE = "http://ns.adobe.com/xap/1.0/rights/", "http://ns.google.com/photos/1.0/image/"
EXTENSION = b"http://ns.adobe.com/xmp/extension/\0"
ARTIST, EXIF_IFD, MAKER_NOTE = 315, 34665, 37500


def jpeg(**options):
    pixels, file = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8), io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **options)
    return file.getvalue()


def with_segments(data, marker, bodies):
    return data[:2] + b"".join(marker + (len(body) + 2).to_bytes(2) + body for body in bodies) + data[2:]


def packet(attributes="", body=""):
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:r="{RIGHTS}">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:n="http://ns.adobe.com/xmp/note/" xmlns:p="{PHONE}" {attributes}>{body}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def resource(number, body, name=b""):
    named = bytes([len(name)]) + name + bytes(1 - len(name) % 2)
    return b"8BIM" + number.to_bytes(2) + named + len(body).to_bytes(4) + body + bytes(len(body) % 2)


BY_LINE = resource(1028, b"\x1c\x02\x50\x00\x06Ann Li")


def long_xmp_jpeg(link_as_element=False, ending=None):
    """As a phone saves a portrait, with the parts out of order and one left over from an earlier edit."""
    terms = f"<r:UsageTerms>{TERMS.replace('&', '&amp;')}</r:UsageTerms>"
    more = packet(f'p:Data="{base64.b64encode(jpeg()).decode()}"', terms)[:ending]
    digest = hashlib.md5(more).hexdigest().upper()
    link = {"body": f"<n:HasExtendedXMP>{digest}</n:HasExtendedXMP>"}
    main = packet(**link if link_as_element else {"attributes": f"n:HasExtendedXMP='{digest}'"})
    head = EXTENSION + digest.encode() + len(more).to_bytes(4)
    parts = [head + start.to_bytes(4) + more[start : start + 50_000] for start in range(0, len(more), 50_000)]
    return with_segments(jpeg(xmp=main), b"\xff\xe1", [*reversed(parts), EXTENSION + b"0" * 32 + bytes(8) + b"old"])


def rewritten(data, path):
    images.write(images.read(data), path)
    return path


@pytest.mark.parametrize("link_as_element", [False, True])
def test_a_jpeg_keeps_extended_xmp_without_the_photo_in_it(tmp_path, link_as_element):
    result = Image.open(rewritten(long_xmp_jpeg(link_as_element), tmp_path / "a.jpg"))
    parts = [body.removeprefix(EXTENSION) for _, body in result.applist if body.startswith(EXTENSION)]
    more = b"".join(part[40:] for part in parts)
    digest = hashlib.md5(more).hexdigest().upper().encode()
    assert {part[:36] for part in parts} == {digest + len(more).to_bytes(4)} and digest in result.info["xmp"]
    assert ET.fromstring(more).findtext(f".//{{{RIGHTS}}}UsageTerms") == TERMS
    assert b"/9j/" not in more


@pytest.mark.parametrize("suffix", ["png", "webp", "tif", "avif", "gif"])
def test_other_formats_get_one_packet(tmp_path, suffix):
    xmp = images.read(rewritten(long_xmp_jpeg(), tmp_path / f"a.{suffix}")).metadata.xmp
    assert ET.fromstring(xmp).findtext(f".//{{{RIGHTS}}}UsageTerms") == TERMS
    assert b"HasExtendedXMP" not in xmp


def test_a_damaged_extension_stays_in_a_jpeg_and_is_refused_elsewhere(tmp_path):
    damaged = long_xmp_jpeg(ending=-20)
    assert "Zoë".encode() in rewritten(damaged, tmp_path / "a.jpg").read_bytes()
    with pytest.raises(WmlibError, match="extended XMP is damaged"):
        rewritten(damaged, tmp_path / "a.png")


def test_a_full_segment_of_xmp_is_kept_and_more_is_refused(tmp_path):
    full = packet().ljust(65_504)
    assert Image.open(rewritten(jpeg(xmp=full), tmp_path / "a.jpg")).info["xmp"] == full
    with pytest.raises(WmlibError, match="JPEG cannot hold this image's XMP"):
        rewritten(rewritten(long_xmp_jpeg(), tmp_path / "b.png").read_bytes(), tmp_path / "b.jpg")


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_a_long_clipping_path_and_the_credit_after_it_are_kept(tmp_path, suffix):
    resources = resource(2000, bytes(range(26)) * 6000) + BY_LINE
    parts = [b"Photoshop 3.0\0" + resources[at : at + 60_000] for at in range(0, len(resources), 60_000)]
    kept = images.read(rewritten(with_segments(jpeg(), b"\xff\xed", parts), tmp_path / f"a.{suffix}")).metadata
    assert kept.photoshop == resources and kept.iptc.endswith(b"Ann Li")


@pytest.mark.parametrize("name", [b"", b"a", b"ab", b"Caption", b"New Windows Thumbnail"])
def test_resources_may_have_names(tmp_path, name):
    credit = resource(1028, b"\x1c\x02\x50\x00\x06Ann Li", name)
    data = with_segments(jpeg(), b"\xff\xed", [b"Photoshop 3.0\0" + resource(1036, b"8BIM!", name) + credit])
    assert images.read(rewritten(data, tmp_path / "a.jpg")).metadata.photoshop == credit
    assert images.read(rewritten(data, tmp_path / "a.png")).metadata.iptc.endswith(b"Ann Li")


def test_any_extension_survives_being_split():
    rng, main = np.random.default_rng(0), packet(f'n:HasExtendedXMP="{"0" * 32}"')
    for length in [1, extended_xmp.PART, extended_xmp.PART + 1, *rng.integers(1, 400_000, 10)]:
        more = rng.bytes(length)
        linked, segments = extended_xmp.split(main, more)
        assert max(map(len, segments)) <= 65_533 and extended_xmp.read(linked, segments[::-1]) == more


def test_previews_in_photoshop_xmp_and_maker_notes_go_and_credits_stay(tmp_path):
    preview, exif = jpeg(quality=30), Image.Exif()
    exif.update({ARTIST: "Ann Li", EXIF_IFD: {MAKER_NOTE: b"maker" + preview + b"lens"}})
    thumbnail = f"<p:image>{base64.encodebytes(preview).decode().replace('\n', '&#xA;')}</p:image>"
    resources = resource(1036, bytes(28) + preview) + BY_LINE
    data = jpeg(exif=exif, xmp=packet('r:Owner="Ann Li"', thumbnail))
    path = rewritten(with_segments(data, b"\xff\xed", [b"Photoshop 3.0\0" + resources]), tmp_path / "a.jpg")
    assert preview[-60:] not in path.read_bytes() and re.search(b"maker\0+lens", path.read_bytes())
    result = Image.open(path)
    assert result.info["xmp"] == packet('r:Owner="Ann Li"', "<p:image></p:image>")
    assert result.getexif()[ARTIST] == "Ann Li" and IptcImagePlugin.getiptcinfo(result) == {(2, 80): b"Ann Li"}


def test_data_that_only_starts_like_a_jpeg_is_left():
    rng = np.random.default_rng(0)
    for _ in range(200):
        data = b"\xff\xd8\xff" + rng.bytes(200) + b"Ann Li\xff\xd9"
        assert previews.blanked(data) == data


def test_xmp_that_a_png_holds_as_hexadecimal_text_reaches_a_jpeg(tmp_path):
    xmp, text = packet('r:Owner="Ann Li"'), PngImagePlugin.PngInfo()
    text.add_text("Raw profile type xmp", f"\nxmp\n{len(xmp):8}\n{xmp.hex('\n', -36)}\n", zip=True)
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png", pnginfo=text)
    assert Image.open(rewritten(tmp_path / "a.png", tmp_path / "b.jpg")).info["xmp"] == xmp


def test_a_preview_that_is_cut_short_costs_nothing_after_it():
    whole = jpeg()
    blank = previews.blanked(whole[:-50] + b"Ann Li" + whole)
    assert blank.endswith(b"Ann Li" + bytes(len(whole))) and b"\xff\xd8" not in blank


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_photoshop_resources_in_a_png_are_treated_like_any(tmp_path, suffix):
    kept, text = resource(2000, b"path") + BY_LINE, PngImagePlugin.PngInfo()
    resources = resource(1036, jpeg()) + kept
    text.add_text("Raw profile type 8bim", f"\n8bim\n{len(resources):8}\n{resources.hex()}\n")
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png", pnginfo=text)
    result = rewritten(tmp_path / "a.png", tmp_path / f"b.{suffix}")
    assert images.read(result).metadata.photoshop == kept and b"ffd8ff" not in result.read_bytes()
