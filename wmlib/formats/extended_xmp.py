"""XMP that does not fit one JPEG segment goes on in others, which the first names by their MD5 digest."""

import hashlib
import re
from collections.abc import Iterable
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from wmlib.errors import WmlibError

PREFIX = b"http://ns.adobe.com/xmp/extension/\0"  # then the digest, the whole length and this part's offset
PART = 65_400  # bytes
LINK = re.compile(  # as an attribute, or as an element
    rb"""\b\w+:HasExtendedXMP\s*=\s*["'](\w{32})["']|<\w+:HasExtendedXMP[^>]*>\s*(\w{32})\s*</[^>]*>"""
)
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def read(xmp: bytes, segments: Iterable[bytes]) -> bytes:
    """The extension that `xmp` names. Others are leftovers of earlier edits."""
    head = PREFIX + _digest_in(xmp)
    parts = sorted(segment[len(head) + 4 :] for segment in segments if _digest_in(xmp) and segment.startswith(head))
    return b"".join(part[4:] for part in parts)


def split(xmp: bytes, extension: bytes) -> tuple[bytes, list[bytes]]:
    """The main packet, now naming this extension, and the segments that hold it."""
    if not extension:
        return xmp, []
    digest = hashlib.md5(extension, usedforsecurity=False).hexdigest().upper().encode()
    head = PREFIX + digest + len(extension).to_bytes(4)
    segments = [head + start.to_bytes(4) + extension[start : start + PART] for start in range(0, len(extension), PART)]
    return xmp.replace(_digest_in(xmp), digest), segments


def merged(xmp: bytes, extension: bytes) -> bytes:
    """One packet, for the formats that have room for it."""
    if not extension:
        return xmp
    try:
        main, more = (minidom.parseString(packet.rstrip(b"\0")) for packet in (LINK.sub(b"", xmp), extension))
        (target,), (source,) = (document.getElementsByTagNameNS(RDF, "RDF") for document in (main, more))
    except (ExpatError, ValueError) as error:
        raise WmlibError("this image's extended XMP is damaged, so only JPEG can keep it") from error
    inherited = [*more.getElementsByTagName("*")[0].attributes.items(), *source.attributes.items()]
    for description in [node for node in source.childNodes if isinstance(node, minidom.Element)]:
        for name, value in reversed(inherited):
            if name.startswith("xmlns") and not description.hasAttribute(name):
                description.setAttribute(name, value)
        target.appendChild(main.importNode(description, True))
    return "".join(node.toxml() for node in main.childNodes).encode()


def _digest_in(xmp: bytes) -> bytes:
    link = LINK.search(xmp)
    return link[1] or link[2] if link else b""
