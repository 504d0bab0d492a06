"""The lessons' controls. Each draws with a plain function, which a notebook can also call for a static twin."""

import base64
import html
import inspect
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as ui
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from wmlib import api, images, plots
from wmlib.errors import WmlibError

Span = tuple[float, float]  # from and to, in percent
MODES = ("automatic", "automatic and box", "box only")


def explore(draw: Callable[..., plots.Pictures | Figure], **controls: Any) -> ui.VBox:
    """Redraw whenever a control moves. A control is a widget, a text, a flag, a list or (lowest, highest, step)."""
    parameters, view = inspect.signature(draw).parameters, ui.HTML()
    made = {name: ui.interactive.widget_from_abbrev(spec, parameters[name].default) for name, spec in controls.items()}

    def redraw(change: object = None) -> None:
        view.value = _or_error(lambda: as_html(draw(**{name: control.value for name, control in made.items()})))

    for name, control in made.items():
        control.description = name
        control.observe(redraw, "value")
    redraw()
    return ui.VBox([_wrapping(*made.values()), view])


class Studio(ui.VBox):
    """Upload a photo, compare before and after, box a missed mark, and download the result."""

    def __init__(self, path: Path | str) -> None:
        self.upload = ui.FileUpload(accept=",".join(sorted(images.SUFFIXES)), description="Upload")
        self.mode = ui.Dropdown(options=MODES, description="search")
        self.across, self.down = (
            ui.IntRangeSlider(value=(25, 75), description=name, continuous_update=False)
            for name in ("across, %", "down, %")
        )
        self.view = ui.HTML()
        super().__init__([_wrapping(self.upload, self.mode), _wrapping(self.across, self.down), self.view])
        self.load(Path(path).name, Path(path).read_bytes())
        self.upload.observe(self.on_upload, "value")
        for control in (self.mode, self.across, self.down):
            control.observe(self.redraw, "value")
        self.redraw()

    def load(self, name: str, data: bytes) -> None:
        picture = images.read(data)
        self.automatic = api.removal(picture.rgb, None, None)
        self.name, self.data, self.picture = name, data, picture

    def on_upload(self, change: object = None) -> None:
        def opened() -> str:
            self.load(self.upload.value[0]["name"], bytes(self.upload.value[0]["content"]))
            return self._page()

        if self.upload.value:
            self.view.value = _or_error(opened)

    def redraw(self, change: object = None) -> None:
        self.view.value = _or_error(self._page)

    def pictures(self) -> dict[str, np.ndarray]:
        """Before, map and after, for the controls as they stand."""
        photo, (result, probability) = self.picture.rgb, self.automatic
        if self.mode.value == "box only":
            result, probability = photo, np.zeros_like(probability)
        if self.mode.value != "automatic":
            region = box(photo, self.across.value, self.down.value)
            boxed = api.removal(photo, region, None)
            result = np.where(region[..., None], boxed.pixels, result)
            probability = np.where(region, boxed.probability, probability)
            photo = np.where(region[..., None], photo, photo // 2)
        return {"before": photo, "map of the mark": probability, "after": result}

    def download(self, result: np.ndarray) -> tuple[str, bytes]:
        """Name and content of the result's file, with the photo's metadata, and in its format where that can be."""
        suffix = ".png" if self.picture.metadata.code_points else images.result_suffix(self.picture.format)
        name, edited = f"{Path(self.name).stem}-restored{suffix}", self.picture.edited(result)
        if edited is self.picture and images.format_named(suffix) == self.picture.format:
            return name, self.data
        with tempfile.TemporaryDirectory() as folder:
            images.write(edited, path := Path(folder, f"result{suffix}"))
            return name, path.read_bytes()

    def _page(self) -> str:
        self.across.disabled = self.down.disabled = self.mode.value == "automatic"
        pictures = self.pictures()
        name, data = self.download(pictures["after"])
        verdict = "Mark found." if pictures["map of the mark"].any() else "No mark found."
        address, name = _address(data, "application/octet-stream"), html.escape(name)
        return f'{as_html(pictures)}{verdict} <a download="{name}" href="{address}"><u>Download {name}</u></a>'


def box(photo: np.ndarray, across: Span, down: Span) -> np.ndarray:
    """A mask that is true inside a rectangle."""
    mask = np.zeros(photo.shape[:2], bool)
    (top, bottom), (left, right) = np.rint(np.array([down, across]) * np.array(mask.shape)[:, None] / 100).astype(int)
    mask[top:bottom, left:right] = True
    return mask


def as_html(drawn: plots.Pictures | Figure) -> str:
    if isinstance(drawn, Figure):
        return f'<img alt="plot" style="max-width:100%" src="{_address(plots.encoded(drawn, "png"), "image/png")}">'
    parts = []
    for caption, picture in drawn.items():
        preview, file, text = Image.fromarray(plots.as_bytes(picture)), io.BytesIO(), html.escape(caption)
        style = "width:100%;image-rendering:pixelated" if preview.width < 256 else "width:100%"
        preview.thumbnail((640, 640))
        preview.save(file, "jpeg", quality=92)
        image = f'<img alt="{text}" style="{style}" src="{_address(file.getvalue(), "image/jpeg")}">'
        parts.append(f'<div style="flex:1;max-width:480px">{image}<br>{text}</div>')
    return f'<div style="display:flex;gap:8px">{"".join(parts)}</div>'


def _address(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _or_error(page: Callable[[], str]) -> str:
    """JupyterLab hides what a callback raises in its log, so bad input is shown in place."""
    try:
        return page()
    except WmlibError as error:
        return f"<b>{html.escape(str(error))}</b>"


def _wrapping(*controls: ui.Widget) -> ui.HBox:
    return ui.HBox(controls, layout={"flex_flow": "row wrap"})
