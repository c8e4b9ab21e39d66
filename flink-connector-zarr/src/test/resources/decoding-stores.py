"""Writes a small store for each of xarray's decoding rules, and what xarray reads in it.

The argument is the directory to fill.
"""
import json
import sys
import warnings
from pathlib import Path

import cftime
import numcodecs
import numpy as np
import xarray as xr
import zarr

warnings.simplefilter("ignore")
out = Path(sys.argv[1])
expected = {}
NAT = np.iinfo("i8").min


def plain(value, variable):
    """A value as the test spells it. A duration counts the stored unit."""
    if isinstance(value, np.ndarray):
        return [plain(each, variable) for each in value]
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value.astype("M8[ns]")).replace("T", " ")
    if isinstance(value, cftime.datetime):
        return "%04d-%02d-%02d %02d:%02d:%02d.%06d000" % (value.year, value.month, value.day, value.hour, value.minute, value.second, value.microsecond)
    if isinstance(value, np.timedelta64):
        unit = {"days": "D", "hours": "h", "seconds": "s", "nanoseconds": "ns"}[variable.encoding["units"]]
        return None if np.isnat(value) else float(value / np.timedelta64(1, unit))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and np.isnan(value):
        return None
    return value.decode() if isinstance(value, bytes) else value


def expect(name):
    variable = xr.open_zarr(out / name, chunks=None, consolidated=False)["v"]
    expected[name] = [plain(value, variable) for value in variable.values]


def store(name, values, attributes, version=3, dims=("x",), others=(), metadata=None, **options):
    """Stores the array 'v' as it is given, without xarray's encoders."""
    group = zarr.open_group(out / name, mode="w", zarr_format=version)
    for key, data, attrs, names, more in [("v", values, attributes, dims, options), *((*other, {}) for other in others)]:
        data = np.asarray(data)
        naming = {"dimension_names": names} if version == 3 else {"fill_value": None}
        attrs = attrs if version == 3 else {**attrs, "_ARRAY_DIMENSIONS": names}
        array = group.create_array(key, attributes=attrs, **{"shape": data.shape, "dtype": data.dtype, "chunks": (2,) * data.ndim, **naming, **more})
        array[: len(data)] = data
    if metadata:
        file = out / name / "v" / ("zarr.json" if version == 3 else ".zarray")
        file.write_text(json.dumps({**json.loads(file.read_text()), **metadata}))


def rule(name, *arguments, **options):
    store(name, *arguments, **options)
    expect(name)


def written(name, values, version=3, **encoding):
    xr.Dataset({"v": ("x", values)}).to_zarr(out / name, zarr_format=version, encoding={"v": encoding})
    expect(name)


# Masks
rule("several-markers", np.int16([1, -1, -2, -3]), {"_FillValue": -1, "missing_value": [-2, -3]})
rule("nan-marker-on-integers", np.int16([0, 1]), {"missing_value": float("nan")})
rule("marker-out-of-range", np.int8([44, 0]), {"missing_value": 300})
rule("fractional-marker", np.int8([1, 2]), {"missing_value": 1.5})
rule("word-marker-on-integers", np.int8([0, 2]), {"missing_value": "N/A"})
rule("word-marker-on-floats", [0.0, 2.5], {"missing_value": "none"})
rule("infinite-marker", [np.inf, -np.inf, 1], {"missing_value": float("inf")})
rule("valid-range-is-no-mask", [1.0, 99.0], {"valid_range": [0, 10], "valid_max": 10})
rule("fill-value-masks-in-format-2", np.int16([0, 7]), {}, version=2, fill_value=7)
rule("fill-value-is-a-value-in-format-3", np.int16([0, 7]), {}, fill_value=7)

# Scales
rule("scale-in-a-list", np.int16([1, -3]), {"scale_factor": [0.1], "add_offset": [2.5]})
rule("offset-alone", np.float32([0.1, np.nan]), {"add_offset": 273.15})
rule("whole-scale", np.int8([100, -100]), {"scale_factor": 100})
rule("null-scale", np.int16([1, 2]), {"scale_factor": None, "add_offset": 0.5})
rule("mask-before-scale", np.int32([10, 100, 2**31 - 1]), {"scale_factor": 0.1, "_FillValue": 10})

# Signedness
for size in (1, 2, 4, 8):
    rule(f"signed-{size}", np.array([1, 2 ** (8 * size) - 2, 2 ** (8 * size - 1)], f"u{size}"), {"_Unsigned": "false"})
    rule(f"unsigned-{size}", np.array([1, -2], f"i{size}"), {"_Unsigned": "true"})
rule("unsigned-masked-and-scaled", np.int8([-1, -2, 3]), {"_Unsigned": "true", "_FillValue": -1, "scale_factor": 0.5})
rule("signed-masked", np.uint8([255, 254, 3]), {"_Unsigned": "false", "missing_value": -1})
rule("unsigned-floats", [-1.5], {"_Unsigned": "true"})

# Booleans
for kind in ("i1", "u1", "i4"):
    rule(f"boolean-{kind}", np.array([0, 1, 2], kind), {"dtype": "bool"})

# Durations
spans = np.array(["NaT", 3600, -7200], "m8[s]")
for version in (2, 3):
    written(f"duration-v{version}", spans, version)
written("duration-in-nanoseconds", np.array([1, "NaT"], "m8[ns]"))
written("duration-with-marker", spans, dtype="i2", _FillValue=-99, units="hours")
written("duration-as-floats", spans, dtype="f8", units="seconds")
rule("units-alone-make-no-duration", [NAT, 1], {"units": "hours"})

# Times
for number, units in enumerate([
    "Days since 2000-01-01", "day since 2000-1-1", "hours since 2000", "hours since 2000-03", "hrs since 2000-01-01", "d since 2000-01-01",
    "secs since 2000-01-01 6:30", "msec since 2000-01-01", "microseconds since 2000-01-01 00:00:00.25", "seconds since 2000-01-01 00:00:00.000000001",
    "minutes since 2000-01-01T06:30:00Z", "minutes since 2000-01-01 06:30:00 UTC", "minutes since 2000-01-01 06:30:00 -6:00", "minutes since 2000-01-01 06:30:00+0530",
    "minutes since 2000-01-01 06:30:00 +02", "seconds since 2000-01-02 00:00:00 0:00", "days since 20000102", "days since 20000102T063015", "days since 20000102T0630Z",
    "days since 2000/01/02", "days since  2000-01-02 ", "days since 850-1-1", "days since 2300-01-01",
]):
    rule(f"units-{number}", [-1, 0, 400], {"units": units})
rule("common-years", [0, 3], {"units": "common_years since 2000-01-01", "calendar": "noleap"})
rule("calendar-in-capitals", [58, 59], {"units": "days since 2000-01-01", "calendar": "NOLEAP"})
for calendar in ("standard", "julian", "proleptic_gregorian", "noleap"):
    rule(f"julian-day-{calendar}", [2451545, 2451605], {"units": "days since -4713-01-01 12:00:00", "calendar": calendar})
rule("no-year-zero", [-367, -1, 0], {"units": "days since 0001-01-01", "calendar": "julian"})
fractions = np.concatenate([730000 + np.arange(25) / 24, 730000 + np.random.default_rng(1).random(25), [-0.3 + 400]])
for calendar in ("standard", "noleap", "360_day"):
    rule(f"fractions-since-year-one-{calendar}", fractions, {"units": "days since 0001-01-01", "calendar": calendar}, chunks=(60,))
rule("a-microsecond-from-a-second", [1.0000008, 1.0000012, 1.9999988, 1.9999992, -0.9999992], {"units": "seconds since 2000-01-01", "calendar": "noleap"})
rule("single-precision-times", np.float32([0.1, 1000.7]), {"units": "days since 2000-01-01", "calendar": "noleap"})
rule("near-fractions", fractions - 710000, {"units": "days since 1950-01-01"}, chunks=(60,))
rule("missing-float-time", [0.5, np.nan], {"units": "days since 2000-01-01"})
rule("marked-time", np.int16([3, -99]), {"units": "days since 2000-01-01", "_FillValue": -99})
rule("packed-time", np.int16([3, -99]), {"units": "days since 2000-01-01", "_FillValue": -99, "scale_factor": 0.25})

# Bounds
edges = [[58, 59], [59, 60]]
for name, time, own in [
    ("bounds-inherit-units", {}, {}),
    ("bounds-inherit-calendar", {"calendar": "360_day"}, {}),
    ("bounds-keep-own-units", {"calendar": "noleap"}, {"units": "days since 2004-01-01"}),
    ("bounds-of-no-time", {"units": "days"}, {}),
]:
    for version in (2, 3):
        rule(f"{name}-v{version}", edges, own, version, ("x", "side"), [("t", [58, 59], {"units": "days since 2000-01-01", "bounds": "v", **time}, ("x",))])

# Strings
names = np.array(["Oslo", "", "Malmö", "a"])
for version in (2, 3):
    for encoding in ("utf-8", "latin-1"):
        encoded = np.char.encode(names, encoding)
        rule(f"text-{encoding}-v{version}", encoded, {"_Encoding": encoding}, version)
        rule(f"characters-{encoding}-v{version}", encoded.view("S1").reshape(4, -1), {"_Encoding": encoding}, version, ("x", "letter"))
    rule(f"marked-text-v{version}", names, {"missing_value": "a"}, version)
letters = np.array([b"ab", b"", b"c"]).view("S1").reshape(3, 2)
rule("characters", letters, {}, dims=("x", "letter"))
rule("characters-with-fill-value", letters, {}, 2, ("x", "letter"), fill_value=b"")
rule("encoded-text-is-not-masked", np.array([b"ab", b""]), {"_Encoding": "ascii"}, 2, fill_value=b"")
rule("single-bytes-beside-numbers", np.array([b"a", b"b"]), {}, others=[("n", [1, 2], {}, ("x",))])
rule("single-bytes-with-a-coordinate", np.array([b"a", b"b"]), {}, others=[("x", [b"p", b"q"], {}, ("x",))])
rule("bytes-of-any-length", np.array([b"\xe9", b""], object), {"_Encoding": "latin1"}, dtype=zarr.dtype.VariableLengthBytes())
rule("number-marker-on-text", names, {"missing_value": -999})
rule("marker-longer-than-the-text", names, {"missing_value": "not available"})
rule("word-marker-on-bytes", np.array([b"NA", b"4"]), {"missing_value": "NA"})
rule("text-with-fill-value-zero", np.array(["a", ""], object), {}, 2, dtype=str, shape=(4,), metadata={"fill_value": 0})

# The format's own rules
rule("hexadecimal-fill-value", np.float32([1, 2]), {}, shape=(4,), metadata={"fill_value": "0x3fc00000"})
rule("infinite-fill-value", [1.0, 2], {}, shape=(4,), metadata={"fill_value": "-Infinity"})
rule("largest-fill-value", np.uint64([1, 2]), {}, shape=(4,), fill_value=2**64 - 1)
rule("optional-extension", [1, 2], {}, metadata={"extra": {"must_understand": False}})
rule("short-names", np.int8([1, 2]), {}, compressors=None, metadata={"codecs": [{"name": "bytes"}], "chunk_key_encoding": {"name": "default"}})

# Codecs. The chunks have an odd length, and all ones make Fletcher's sums multiples of 65535.
octets = np.concatenate([np.random.default_rng(2).integers(0, 256, 2001), np.zeros(2001), np.full(2000, 255), [0]]).astype("u1")
steps = {"BZ2": {"level": 9}, "Adler32": {}, "CRC32": {}, "Fletcher32": {}}
for name, options in [*steps.items(), ("Adler32", {"location": "end"}), ("CRC32C", {"location": "start"})]:
    label = "-".join([name.lower(), *map(str, options.values())])
    common = {"chunks": (2001,), "config": {"write_empty_chunks": True}}
    rule(f"{label}-v2", octets, {}, 2, compressors=getattr(numcodecs, name)(**options), **common)
    rule(f"{label}-v3", octets, {}, compressors=[getattr(zarr.codecs.numcodecs, name)(**options)], **common)
rule("checksum-as-a-filter", np.arange(9.0), {}, 2, filters=[numcodecs.Shuffle(8), numcodecs.Fletcher32()], compressors=numcodecs.BZ2())

refused = {
    "required-extension": {"extra": {"must_understand": True}},
    "unmarked-extension": {"extra": {"name": "offset"}},
    "unknown-field": {"extra": 1},
    "fill-value-out-of-range": {"fill_value": 70000},
    "unknown-byte-order": {"codecs": [{"name": "bytes", "configuration": {"endian": "middle"}}]},
}
for name, metadata in refused.items():
    store(name, np.int16([1, 2]), {}, compressors=None, metadata=metadata)
    try:
        zarr.open_array(out / name / "v", mode="r")[:]
    except (ValueError, TypeError, OverflowError):
        continue
    raise AssertionError(f"zarr-python reads {name}")

# Markers that xarray overlooks
rule("overlooked-double-marker", np.float32([1e20, 1]), {"missing_value": 1e20})
rule("overlooked-signed-marker", np.int8([-1, 1]), {"_Unsigned": "true", "missing_value": -1})
rule("overlooked-attribute", np.int8([-1, 1]), {"_FillValue": -1}, 2, fill_value=7)
rule("overlooked-quoted-marker", np.int8([-1, 1]), {"missing_value": "-1"})

(out / "expected.json").write_text(json.dumps(expected))
