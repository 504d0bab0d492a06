"""Photoshop's resources, in which JPEG and TIFF files keep IPTC, clipping paths and a preview."""

from collections.abc import Iterator

SIGNATURE = b"8BIM"
IPTC, PREVIEWS = 1028, (1033, 1036)


def iptc(resources: bytes) -> bytes:
    return next((body for number, _, body in _listed(resources) if number == IPTC), b"")


def with_iptc(resources: bytes, records: bytes) -> bytes:
    if not records or iptc(resources):
        return resources
    header = SIGNATURE + IPTC.to_bytes(2) + bytes(2) + len(records).to_bytes(4)
    return header + records + bytes(len(records) % 2) + resources


def without_previews(resources: bytes) -> bytes:
    for number, place, _ in reversed(list(_listed(resources))):
        if number in PREVIEWS:
            resources = resources[: place.start] + resources[place.stop :]
    return resources


def _listed(resources: bytes) -> Iterator[tuple[int, slice, bytes]]:
    """Each resource's number, place and body. Its name and its body are both padded to an even length."""
    end = 0
    while (start := resources.find(SIGNATURE, end)) >= 0:
        body = start + 12 + int.from_bytes(resources[start + 6 : start + 7]) // 2 * 2
        length = int.from_bytes(resources[body - 4 : body])
        end = body + length
        number = int.from_bytes(resources[start + 4 : start + 6])
        yield number, slice(start, end + length % 2), resources[body:end]
