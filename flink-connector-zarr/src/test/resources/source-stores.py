"""Writes the stores that the source's tests read, and what xarray and zarr-python read in them.

Arguments: the directory to fill, and a directory of public stores, which need not exist.
"""
import json
import shutil
import sys
import warnings
from pathlib import Path

import cftime
import numcodecs
import numpy as np
import pandas as pd
import xarray as xr
import zarr
from zarr import codecs

warnings.simplefilter("ignore")
out, public = Path(sys.argv[1]), Path(sys.argv[2])
rng = np.random.default_rng(6)
expected = {"matrix": {}, "public": {}}


def plain(value):
    """A value as the tests spell it."""
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value.astype("M8[ns]")).replace("T", " ")
    if isinstance(value, cftime.datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S.%f") + "000"
    if isinstance(value, np.timedelta64):
        return None if np.isnat(value) else int(value.astype("i8"))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return None if np.isnan(value) else value
    return value.decode() if isinstance(value, bytes) else value


def expect(name, **options):
    found = xr.open_zarr(out / "matrix" / name, chunks=None, **options)
    columns = list(dict.fromkeys([*found.dims, *found.variables]))
    arrays = {column: found[column].variable.set_dims(found.sizes) for column in columns}
    expected["matrix"][name] = {
        column: [plain(value) for value in array.transpose(*found.dims).values.ravel()]
        for column, array in arrays.items()
    }


def write(name, data, version, encoding=None, consolidated=True):
    name = f"{name}-v{version}"
    data.to_zarr(out / "matrix" / name, zarr_format=version, encoding=encoding, consolidated=consolidated)
    expect(name)


def numbers(dtype, shape=(3, 5)):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        values = (rng.normal(size=shape) * 100).astype(dtype)
        values.flat[:5] = [np.nan, np.inf, -np.inf, np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max]
        return values
    limits = np.iinfo(dtype)
    values = rng.integers(limits.min, limits.max, shape, dtype.newbyteorder("=")).astype(dtype)
    values.flat[:2] = [limits.min, limits.max]
    return values


def grid(**variables):
    return xr.Dataset({name: (("y", "x"), values) for name, values in variables.items()}, {"y": [30, 20, 10]})


def each(data, **encoding):
    return {name: {"chunks": (2, 3), **encoding} for name in data.data_vars}


def via_zarr(name, version, arrays):
    """For layouts that xarray reads, but doesn't write."""
    group = zarr.open_group(out / "matrix" / name, mode="w", zarr_format=version)
    for key, (values, options) in arrays.items():
        names = {"dimension_names": ("y", "x")} if version == 3 else {"attributes": {"_ARRAY_DIMENSIONS": ["y", "x"]}, "fill_value": None}
        group.create_array(key, shape=values.shape, dtype=values.dtype, **{"chunks": (2, 3), **names, **options})[:] = values
    expect(name, consolidated=False, decode_timedelta=False)


KINDS = "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()
words = np.array(["", "a", "naïve", "日本語", "😀x"] * 3).reshape(3, 5)
hours = pd.date_range("1999-12-31 22:00", periods=15, freq="h").values.reshape(3, 5).copy()
hours[1, 1] = np.datetime64("NaT")
small = rng.integers(0, 900, (3, 5)).astype("i4")

for version in (2, 3):
    data = grid(**{kind: numbers(kind) for kind in KINDS}, flag=small % 2 == 0, fixed=words, free=words.astype(object), ascii=small.astype("S3"), when=hours)
    write("types", data, version, each(data), consolidated=version == 3)

    data = xr.Dataset(
        {"cube": (("t", "y", "x"), numbers("f4", (4, 3, 5))), "turned": (("x", "t", "y"), numbers("i2", (5, 4, 3))), "plane": (("y", "x"), small), "line": ("t", np.arange(4.0)), "point": 7.5},
        {"t": pd.date_range("2020-01-01", periods=4), "x": list("abcde"), "height": 2},
    )
    write("broadcast", data, version, {"cube": {"chunks": (3, 2, 2)}, "turned": {"chunks": (4, 1, 3)}, "t": {"chunks": (1,)}}, consolidated=version == 2)
    write("scalar", xr.Dataset({"point": 7.5, "label": "only"}), version)

    gaps = np.where(small % 4 == 0, np.nan, small / 10)
    data = grid(packed=gaps, scaled=small / 4, filled=gaps, marked=gaps.astype("f4"), counts=np.floor(gaps))
    data["unsigned"] = (("y", "x"), numbers("i1"), {"_Unsigned": "true"})
    write("masks", data, version, {
        "packed": {"dtype": "i2", "scale_factor": 0.1, "add_offset": 20.0, "_FillValue": -32768},
        "scaled": {"dtype": "u2", "scale_factor": 0.25},
        "filled": {"_FillValue": -9999.0},
        "marked": {"missing_value": 1e20, "_FillValue": None},
        "counts": {"dtype": "i4", "_FillValue": -1},
    })

steps = np.arange(15).reshape(3, 5)
times = {
    calendar: (("y", "x"), steps * 17 + 45, {"units": "days since 1999-01-14 06:00:00", "calendar": calendar})
    for calendar in "standard proleptic_gregorian julian noleap 365_day all_leap 360_day".split()
}
times["before_reform"] = (("y", "x"), steps * 3, {"units": "days since 1582-09-20"})
times["year_one"] = (("y", "x"), steps + 17522904, {"units": "hours since 1-1-1 00:00:0.0", "calendar": "gregorian"})
times["zone"] = (("y", "x"), steps, {"units": "minutes since 2000-01-01T00:00:00+05:30"})
times["fraction"] = (("y", "x"), steps * 0.125 + 20000, {"units": "days since 1950-01-01"})
times["nanos"] = (("y", "x"), steps * 999_999_937 - 5, {"units": "nanoseconds since 1970-01-01"})
times["months"] = (("y", "x"), steps, {"units": "months since 2000-01-01", "calendar": "360_day"})
write("calendars", xr.Dataset(times), 3)

blosc = {f"{name}{shuffle}": numcodecs.Blosc(name, shuffle=shuffle) for name in ("lz4", "lz4hc", "zstd", "zlib", "blosclz") for shuffle in (0, 1, 2)}
compressors = {"zstd": numcodecs.Zstd(checksum=True), "gzip": numcodecs.GZip(), "zlib": numcodecs.Zlib(), "lz4": numcodecs.LZ4(), "none": None, **blosc}
# Large enough for Blosc to compress instead of copy.
ramp = np.arange(40 * 30, dtype="i4").reshape(40, 30) // 7
data = xr.Dataset({name: (("y", "x"), ramp) for name in compressors})
write("compressors", data, 2, {name: {"compressors": codec, "chunks": (25, 30)} for name, codec in compressors.items()})
compressors = {"zstd": [codecs.ZstdCodec()], "gzip": [codecs.GzipCodec()], "blosc": [codecs.BloscCodec(shuffle="bitshuffle")], "checked": [codecs.GzipCodec(), codecs.Crc32cCodec()], "zlib": [codecs.numcodecs.Zlib()], "lz4": [codecs.numcodecs.LZ4()], "none": None}
data = xr.Dataset({name: (("y", "x"), ramp) for name in compressors})
write("compressors", data, 3, {name: {"compressors": codec, "chunks": (25, 30)} for name, codec in compressors.items()})

sparse = np.where(ramp % 60 < 25, np.nan, ramp)
data = xr.Dataset({"dense": (("y", "x"), ramp), "sparse": (("y", "x"), sparse), "text": (("y", "x"), ramp.astype(str).astype(object))})
write("shards", data, 3, {name: {"chunks": (4, 7), "shards": (12, 14)} for name in data})

dates = {unit: (hours.astype(f"M8[{unit}]"), {}) for unit in ("s", "ms", "us", "ns")}
via_zarr("layouts-v2", 2, {
    **{"big_" + kind: (numbers(">" + kind), {}) for kind in KINDS},
    **dates,
    "big_text": (words.astype(">U5"), {}),
    "big_time": (hours.astype(">M8[s]"), {}),
    "span": ((hours - hours[0, 0]).astype("m8[s]"), {}),
    "fortran": (small, {"order": "F"}),
    "fortran_text": (words, {"order": "F"}),
    "nested": (small, {"chunk_key_encoding": {"name": "v2", "separator": "/"}}),
    "delta": (small, {"filters": [numcodecs.Delta("i4", "i2")]}),
    "float_delta": (small / np.float32(3), {"filters": [numcodecs.Delta("f8")]}),
})
inner = codecs.ShardingCodec(chunk_shape=(1, 1))
via_zarr("layouts-v3", 3, {
    **{"big_" + kind: (numbers(kind), {"serializer": codecs.BytesCodec(endian="big")}) for kind in KINDS},
    **dates,
    "transposed": (small, {"filters": [codecs.TransposeCodec(order=(1, 0))]}),
    "delta": (small, {"filters": [codecs.numcodecs.Delta(dtype="int32")]}),
    "dots": (small, {"chunk_key_encoding": {"name": "default", "separator": "."}}),
    "old_keys": (small, {"chunk_key_encoding": {"name": "v2", "separator": "."}}),
    "index_first": (small, {"serializer": codecs.ShardingCodec(chunk_shape=(1, 3), index_location="start"), "compressors": None}),
    "compressed_shard": (small, {"serializer": inner}),
    "nested_shards": (small, {"serializer": codecs.ShardingCodec(chunk_shape=(1, 3), codecs=[inner]), "compressors": None}),
    "absent": (np.full((3, 5), 42), {"fill_value": 42}),
})

stores = out / "stores"
shape = (12, 9, 8, 3)
xr.Dataset(
    {"temperature": (("time", "lat", "lon", "station"), rng.normal(15, 8, shape).astype("f4")), "cell": (("time", "lat", "lon", "station"), np.arange(np.prod(shape)).reshape(shape)), "elevation": (("lon", "lat"), rng.integers(0, 900, (8, 9)))},
    {"time": pd.date_range("2024-01-01", periods=12, freq="6h"), "lat": np.float32([60.5, 30.1, 10, 0.3, 0.1, -0.0, -0.1, -20.25, -60]), "lon": [7.5, -3, 0.1, np.nan, 120, 7.5, 0, 44], "station": ["b", "Å", "a"]},
).to_zarr(stores / "weather.zarr", encoding={"temperature": {"chunks": (5, 4, 3, 2)}, "cell": {"chunks": (2, 9, 2, 3)}, "elevation": {"chunks": (3, 2)}, "time": {"chunks": (7,)}, "lat": {"chunks": (2,)}})

series = xr.Dataset({"level": (("time", "x"), np.arange(4000.0).reshape(1000, 4))}, {"time": pd.date_range("2024-01-01", periods=1000, freq="h")})
series.to_zarr(stores / "series.zarr", encoding={"level": {"chunks": (1, 2), "shards": (500, 4)}})

cells = xr.Dataset({"edges": (("x", "side"), [[0, 1], [1, 2], [2, 3]]), "v": ("x", [5, 6, 7])}, {"x": ("x", [0.5, 1.5, 2.5], {"bounds": "edges"})})
cells.to_zarr(stores / "nested.zarr", group="inner/cells", encoding={"edges": {"chunks": (2, 1)}})

for name, lengths in {"unnamed.zarr": (2, 3), "square.zarr": (2, 2)}.items():
    group = zarr.open_group(stores / name, mode="w", zarr_format=2)
    group["row_key"], group["column_key"] = np.arange(lengths[0]) * 10, np.arange(lengths[1])
    group["v"] = np.arange(np.prod(lengths)).reshape(lengths)

# The states of a store to which xarray appends, which ends chunks and shards in the middle.
for stage, (first, end) in enumerate([(0, 3), (3, 4), (4, 11), (11, 16)]):
    part = series.isel(time=slice(first, end)).assign(sharded=lambda data: data.level)
    encoding = {"level": {"chunks": (5, 3)}, "time": {"chunks": (6,)}, "sharded": {"chunks": (2, 2), "shards": (8, 4)}}
    part.to_zarr(out / "growing", **({"append_dim": "time"} if stage else {"encoding": encoding}))
    shutil.copytree(out / "growing", out / f"growing-{stage}")

for metadata in [*public.rglob(".zarray"), *public.rglob("zarr.json")]:
    if "shape" in json.loads(metadata.read_text()) and "json2" not in metadata.parent.name:
        values = np.asarray(zarr.open_array(metadata.parent, mode="r")[...])
        expected["public"][str(metadata.parent)] = {
            "data": [plain(value) for value in values.ravel()],
            **{f"dim_{axis}": index.ravel().tolist() for axis, index in enumerate(np.indices(values.shape))},
        }

(out / "expected.json").write_text(json.dumps(expected))
