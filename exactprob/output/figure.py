"""A figure that a notebook shows, though pyplot was never imported to set that up."""

from __future__ import annotations

import io
import warnings

import matplotlib.figure


class Figure(matplotlib.figure.Figure):
    def _repr_png_(self) -> bytes:
        return image_of(self, "png")


def image_of(figure: matplotlib.figure.Figure, kind: str) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=kind)
    return image.getvalue()
