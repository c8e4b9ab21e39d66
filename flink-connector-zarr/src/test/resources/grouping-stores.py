"""Writes the stores whose aggregates are pushed into the source."""
import sys
import warnings

import numpy as np
import pandas as pd
import xarray as xr

warnings.simplefilter("ignore")
rng = np.random.default_rng(21)
DIMS, SHAPE = ("time", "lat", "x", "station"), (11, 7, 13, 5)


def quarters():
    """Their sums are exact in any order. One latitude and one whole chunk have no values."""
    values = rng.integers(-400, 400, SHAPE) / 4
    values[rng.random(SHAPE) < 0.2] = np.nan
    values[:, 2] = np.nan
    values[:3, :2, :4, :2] = np.nan
    return values


def whole(dtype):
    """They span their type, so their sums overflow."""
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, SHAPE, dtype, endpoint=True)


wild = quarters()
wild[1, 1, 1, 1], wild[5, 1, 3, 1], wild[9, 5, 12, 4] = np.inf, -np.inf, np.inf
variables = {
    "plain": quarters().astype("f4"),
    "marked": quarters().astype("f4"),
    "packed": quarters(),
    "wild": wild,
    "noisy": rng.random(SHAPE),
    "gappy": np.floor(quarters()),
    "i8": whole("i1"),
    "i16": whole("i2"),
    "i32": whole("i4"),
    "i64": whole("i8"),
    "u8": whole("u1"),
}
grid = xr.Dataset(
    {name: (DIMS, values) for name, values in variables.items()},
    {
        "time": pd.date_range("2024-01-01", periods=11, freq="D"),
        "lat": np.array([30, -10, 5, 30, np.nan, 0, 60.5], "f4"),
        "station": np.array(["a", "Å", "b", "a", ""], object),
    },
)
grid["height"] = ("x", "lat"), rng.integers(0, 900, (13, 7), "i4")
# These are missing as a whole chunk that holds the fill value 7.
grid["i16"][:3, :2, :4, :2] = 7
encoding = {name: {"chunks": (3, 2, 4, 2)} for name in variables}
encoding["marked"].update(_FillValue=-999.0, chunks=(2, 3, 5, 5))
encoding["packed"].update(dtype="i2", scale_factor=0.25, add_offset=10.0, _FillValue=-32768)
encoding["gappy"].update(dtype="i4", _FillValue=-9999)
encoding["i16"].update(fill_value=7)
encoding.update(time={"chunks": (4,)}, height={"chunks": (6, 3)})
grid.to_zarr(sys.argv[1] + "/grid.zarr", encoding=encoding, write_empty_chunks=False)

wide = xr.Dataset({"v": (("t", "y", "x"), np.zeros((3, 1500, 1500), "i1"))})
wide["long"] = ("t", "n"), np.arange(3 * 70_000, dtype="i4").reshape(3, -1)
wide.to_zarr(sys.argv[1] + "/wide.zarr", encoding={"v": {"chunks": (1, 1500, 1500)}, "long": {"chunks": (1, 70_000)}})
