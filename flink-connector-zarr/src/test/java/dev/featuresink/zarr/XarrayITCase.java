package dev.featuresink.zarr;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.BadRowException;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.testing.Python;
import dev.featuresink.zarr.testing.DirectJob;
import dev.featuresink.zarr.testing.Place;
import dev.zarr.zarrjava.store.FilesystemStore;
import dev.zarr.zarrjava.v3.Array;
import java.io.BufferedReader;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The sink's stores in xarray and zarr-python, with warnings as errors, and xarray's in the sink.
 */
class XarrayITCase {
    private static final String PRELUDE =
            """
            import json, os, sys, warnings
            from pathlib import Path
            import numpy as np, pandas as pd, xarray as xr, zarr
            from numpy.testing import assert_array_equal as same, assert_allclose as near
            os.chdir(sys.argv[1])
            nan = np.nan
            """;
    private static final String STRICT = PRELUDE + "warnings.simplefilter('error')\n";
    private static final String WEATHER =
            "`time` TIMESTAMP(3), lat DOUBLE, station STRING, t DOUBLE, rain FLOAT";
    private static final LocalDateTime NOON = LocalDateTime.of(2020, 1, 2, 12, 0);

    @TempDir private static Path directory;

    @BeforeAll
    static void writeWithXarray() throws Exception {
        Python.runWithZarr(
                PRELUDE
                        + """
                        times = pd.date_range("2020-01-01", periods=3, freq="6h")
                        dims = ("time", "lat", "station")
                        grid = xr.Dataset(
                            {"t": (dims, np.full((3, 3, 2), 280.0), {"units": "K"}), "rain": (dims, np.ones((3, 3, 2), "f4"))},
                            {"time": times, "lat": np.array([0.3, 0.2, 0.1], "f4"), "station": ["a", "bb"]}, {"title": "mine"})
                        packed = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -9999,
                                  "chunks": (2, 2, 1), "compressors": zarr.codecs.BloscCodec()}
                        for name in ("grid", "refusing"):
                            grid.to_zarr(name, zarr_format=3, encoding={"t": packed, "time": {"units": "hours since 2020-01-01", "dtype": "int32"}})
                        grid.to_zarr("v2", zarr_format=2)
                        grid.transpose("lat", ...).to_zarr("transposed", zarr_format=3)
                        grid.to_zarr("filtered", zarr_format=3, encoding={"t": {"filters": [zarr.codecs.numcodecs.Delta(dtype="f8")]}})
                        bounded = grid.assign(time_bnds=(("time", "nv"), np.stack([times, times + pd.Timedelta("6h")], 1)))
                        bounded.time.attrs["bounds"] = "time_bnds"
                        bounded.to_zarr("bounded", zarr_format=3, encoding={"time": {"units": "hours since 2020-01-01"}})
                        grid.to_zarr("noleap", zarr_format=3, encoding={"time": {"calendar": "noleap"}})
                        old = {"units": "days since 0001-01-01", "calendar": "proleptic_gregorian"}
                        xr.Dataset({"span": ("row", np.array([3600], "m8[s]")), "old": ("row", [5], old)}).to_zarr("spans", zarr_format=3)
                        for name, node in {"odd-array": "t/", "odd-group": ""}.items():
                            grid.to_zarr(name, zarr_format=3)
                            file = Path(name, node + "zarr.json")
                            file.write_text(json.dumps({**json.loads(file.read_text()), "offsets": {"must_understand": True}}))
                        xr.Dataset({"n": ("obs", np.arange(5, dtype="u1")), "v": (("obs", "k"), np.zeros((5, 3), "f4")), "ok": ("obs", [True] * 5)}).to_zarr(
                            "table", zarr_format=3, consolidated=False, encoding={"n": {"chunks": (3,), "compressors": [zarr.codecs.numcodecs.Adler32(), zarr.codecs.numcodecs.Fletcher32()]}, "v": {"chunks": (4, 2)}})
                        """,
                directory.toString());
    }

    private static Place store(String name, String... options) {
        return Place.onDisk(directory.resolve(name)).with(options);
    }

    @Test
    void everyTypeAndItsNullsReadRightUnderEachCompression() throws Exception {
        String columns =
                "id BIGINT NOT NULL, big BIGINT, i INT, s SMALLINT, y TINYINT, f FLOAT, d DOUBLE, b"
                        + " BOOLEAN, txt STRING, dt DATE, ts TIMESTAMP(9), lz TIMESTAMP_LTZ(3), v"
                        + " ARRAY<FLOAT>, w ARRAY<INT>, r ROW<a INT NOT NULL, z DOUBLE>";
        for (String compression : List.of("zstd", "blosc", "none")) {
            Place place =
                    store(
                            compression,
                            "compression=" + compression,
                            "chunk.row=2",
                            "fields.v.dimension=2",
                            "fields.w.dimension=2",
                            "fields.d.units=m s-1",
                            "fields.d.attributes={\"valid_min\": 0}",
                            "attributes.title=all types");
            for (String mode : List.of("create", "overwrite")) {
                try (DirectJob job =
                        new DirectJob(place.with("write.mode=" + mode), columns, 1, null)) {
                    for (long id = 0; id < 5; id++) {
                        Object[] nulls = new Object[15];
                        nulls[0] = id;
                        job.write(
                                id % 2 == 1
                                        ? nulls
                                        : new Object[] {
                                            id,
                                            Long.MAX_VALUE - 1,
                                            -7,
                                            (short) 8,
                                            (byte) 9,
                                            1.5f,
                                            0.1,
                                            true,
                                            "é😀",
                                            LocalDate.of(1969, 12, 31),
                                            NOON.withNano(1),
                                            Instant.ofEpochMilli(1_001),
                                            new float[] {1, 2},
                                            new Integer[] {3, null},
                                            Row.of(4, 0.5)
                                        });
                    }
                    job.finish();
                }
            }
        }
        try (DirectJob job = new DirectJob(store("floats", "chunk.row=2"), "f FLOAT", 1, null)) {
            job.write(1f).write(2f).write(3f).finish();
        }
        assertThat(
                        Array.open(new FilesystemStore(directory).resolve("floats", "f"))
                                .read()
                                .copyTo1DJavaArray())
                .isEqualTo(new float[] {1, 2, 3});

        Python.runWithZarr(
                STRICT
                        + """
                        for name in ("zstd", "blosc", "none"):
                            for consolidated in (True, False):
                                ds = xr.open_zarr(name, consolidated=consolidated).load()
                                same(ds.id, range(5))
                                full, null = ds.isel(row=[0, 2, 4]), ds.isel(row=[1, 3])
                                for column, value, dtype in [("big", 2**63 - 2, "i8"), ("i", -7, "i4"), ("s", 8, "i2"), ("y", 9, "i1"),
                                                             ("b", True, "?"), ("r.a", 4, "i4"), ("txt", "\\u00e9\\U0001f600", None)]:
                                    assert full[column].values.tolist() == [value] * 3 and (dtype is None or ds[column].dtype == dtype), column
                                    same(ds[ds[column].null_mask], [False, True, False, True, False])
                                for column, value in [("f", np.float32(1.5)), ("d", np.float64(0.1)), ("r.z", np.float64(0.5)),
                                                      ("dt", np.datetime64("1969-12-31", "ns")), ("lz", np.datetime64("1970-01-01T00:00:01.001", "ns")),
                                                      ("ts", np.datetime64("2020-01-02T12:00:00.000000001"))]:
                                    assert (full[column] == value).all() and null[column].isnull().all() and ds[column].dtype == value.dtype, column
                                same(ds.v[:2], [[1, 2], [nan, nan]])
                                same(ds.w.where(~ds.w_is_null)[:2], [[3, nan], [nan, nan]])
                                assert ds.v.dims == ("row", "v_dim") and ds.title == "all types" and ds.d.attrs == {"units": "m s-1", "valid_min": 0}
                            array = zarr.open_group(name, mode="r")["big"]
                            assert array[4] == 2**63 - 2 and [codec.to_dict()["name"] for codec in array.compressors] == [name][:name != "none"]
                        """,
                directory.toString());
    }

    @Test
    void appendsKeepTheEncodingOfXarraysStoresAndXarrayCanAppendAgain() throws Exception {
        try (DirectJob job = new DirectJob(store("grid", "layout=grid"), WEATHER)) {
            job.write(NOON, 0.1, "bb", 290.12, 2f)
                    .write(NOON.plusHours(1), 0.3, "a", null, 3f)
                    .finish();
        }
        try (DirectJob job = new DirectJob(store("table"), "n INT, v ARRAY<FLOAT>, ok BOOLEAN")) {
            for (int n = 5; n < 250; n++) {
                job.write(n, new float[] {n, 1, -n}, false);
            }
            job.finish();
        }
        try (DirectJob job =
                new DirectJob(
                        store(
                                "own",
                                "layout=grid",
                                "grid.dimensions=time,lat,station",
                                "grid.lat.range=1,-1,-1",
                                "grid.station.values=[\"a,b\", \"c\"]",
                                "chunk.lat=2"),
                        WEATHER)) {
            job.write(NOON, -1.0, "a,b", 1.0, null).finish();
        }

        Python.runWithZarr(
                STRICT
                        + """
                        ds = xr.open_zarr("grid").load()
                        same(ds.time[2:], pd.to_datetime(["2020-01-01 12:00", "2020-01-02 12:00", "2020-01-02 13:00"]))
                        near(ds.t[:3], 280)
                        near(ds.t[3:], [[[nan, nan], [nan, nan], [nan, 290.12]], np.full((3, 2), nan)])
                        assert ds.rain[4, 0, 0] == 3 and ds.rain.count() == 20 and ds.title == "mine" and ds.t.units == "K"
                        raw = zarr.open_group("grid", mode="r")
                        assert raw["t"][3, 2, 1] == 1697 and raw["t"][3, 0, 0] == -9999 and raw["time"][4] == 37 and raw["time"].dtype == "i4"
                        ds = xr.open_zarr("table").load().sortby("n")
                        same(ds.n, range(250)), same(ds.v[5:, 2], -np.arange(5, 250)), same(ds.ok, np.arange(250) < 5)
                        own = xr.open_zarr("own").load()
                        assert own.t.dims == ("time", "lat", "station") and own.t.count() == 1 and own.rain.count() == 0
                        assert own.t.sel(time="2020-01-02T12:00", lat=-1, station="a,b") == 1
                        warnings.simplefilter("ignore")
                        own.assign_coords(time=own.time + np.timedelta64(1, "h")).drop_vars(["lat", "station"]).to_zarr("own", append_dim="time")
                        """,
                directory.toString());
        try (DirectJob job = new DirectJob(store("own", "layout=grid"), WEATHER)) {
            job.write(NOON.plusHours(2), 0.0, "c", 2.0, null).finish();
        }
        assertThat(store("own").read("time")).hasSize(3).isSorted().doesNotHaveDuplicates();
    }

    @Test
    void pollingReaderSeesOnlyWholeCheckpoints() throws Exception {
        try (DirectJob job =
                new DirectJob(
                        store("polled", "chunk.row=4"),
                        "id BIGINT NOT NULL, negated BIGINT NOT NULL")) {
            job.checkpoint();
            Process reader =
                    Python.commandWithZarr(
                                    STRICT
                                            + """
                                            for line in sys.stdin:
                                                ds = xr.open_zarr("polled").load()
                                                same(np.sort(ds.id), range(ds.sizes["row"])), same(ds.negated, -ds.id)
                                                print(ds.sizes["row"], flush=True)
                                            """,
                                    directory.toString())
                            .redirectError(ProcessBuilder.Redirect.INHERIT)
                            .start();
            List<String> seen = new ArrayList<>();
            try (Writer ask = reader.outputWriter();
                    BufferedReader answers = reader.inputReader()) {
                for (long id = 0; id < 22; id++) {
                    job.write(id, -id);
                    if (id % 11 == 10) {
                        job.commit(
                                job.barrier(),
                                call -> {
                                    if (call.matches("move .*|stage .*done")) {
                                        ask.append('\n').flush();
                                        seen.add(answers.readLine());
                                    }
                                });
                    }
                }
            } finally {
                reader.destroy();
            }
            assertThat(seen.stream().distinct()).containsExactly("0", "11", "22");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    v2         |                 |                    | format 2
                    transposed |                 |                    | The first must be a date
                    filtered   |                 |                    | can't write its codecs
                    bounded    |                 |                    | holds the bounds of 'time'
                    noleap     |                 |                    | calendar
                    refusing   | , rain FLOAT    | ''                 | the schema lacks them
                    refusing   | rain FLOAT      | rein FLOAT         | Did you mean 'rain'
                    refusing   | rain FLOAT      | rain DOUBLE        | Cast the column
                    odd-array  |                 |                    | unknown fields [offsets]
                    odd-group  |                 |                    | unknown fields [offsets]
                    refusing/t |                 |                    | not a group
                    """)
    void storeThatCantBeAppendedToIsRefusedAtPlanning(
            String name, String column, String replacement, String reason) {
        String columns = column == null ? WEATHER : WEATHER.replace(column, replacement);

        assertThatThrownBy(Formats.of(columns, store(name, "layout=grid").options())::check)
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void farTimesAreWrittenOnlyWhereXarrayCanReadThem() throws Exception {
        LocalDate last = LocalDate.of(9999, 12, 31);
        LocalDate early = LocalDate.of(1600, 1, 1);
        try (DirectJob job =
                new DirectJob(store("far"), "maybe DATE, sure DATE NOT NULL", 1, null)) {
            for (LocalDate far :
                    List.of(last, early, LocalDate.of(2262, 4, 12), LocalDate.of(1677, 9, 21))) {
                assertThatThrownBy(() -> job.write(far, far))
                        .isInstanceOf(BadRowException.class)
                        .hasMessageContainingAll("'maybe'", far.toString(), "NOT NULL");
            }
            job.write(LocalDate.of(2262, 4, 11), last)
                    .write(null, early)
                    .write(LocalDate.of(1677, 9, 22), last)
                    .finish();
        }
        Place grid = store("far-grid", "layout=grid", "grid.dimensions=day,x", "grid.x.values=1,2");
        try (DirectJob job = new DirectJob(grid, "`day` DATE, x INT, seen DATE NOT NULL")) {
            assertThatThrownBy(() -> job.write(last, 1, last)).hasMessageContaining("'seen'");
            job.write(last, 1, NOON.toLocalDate()).finish();
        }
        try (DirectJob job = new DirectJob(store("spans"), "span BIGINT, old DATE", 1, null)) {
            assertThatThrownBy(() -> job.write(Long.MIN_VALUE, last))
                    .hasMessageContaining("marks a missing value");
            assertThatThrownBy(() -> job.write(1L, null))
                    .hasMessageContainingAll("NULL", "days since 0001-01-01");
            job.write(null, last).finish();
        }
        Python.runWithZarr(
                PRELUDE
                        + """
                        days = lambda array: [str(day)[:10] for day in array.values.ravel()]
                        far, grid, spans = (xr.open_zarr(name).load() for name in ("far", "far-grid", "spans"))
                        assert days(far.maybe) == ["2262-04-11", "NaT", "1677-09-22"], far.maybe
                        assert days(far.sure) == ["9999-12-31", "1600-01-01", "9999-12-31"], far.sure
                        assert days(grid.day) == ["9999-12-31"] and days(grid.seen) == ["2020-01-02", "NaT"], grid
                        same(spans.span, np.array([1, "NaT"], "m8[h]"))
                        assert days(spans.old) == ["0001-01-06", "9999-12-31"], spans.old
                        """,
                directory.toString());
    }

    @Test
    void valueThatTheStoreCantHoldIsRefused() throws Exception {
        try (DirectJob job = new DirectJob(store("refusing", "layout=grid"), WEATHER)) {
            assertThatThrownBy(() -> job.write(NOON.plusMinutes(1), 0.1, "a", 1.0, 1f))
                    .hasMessageContainingAll("12:01", "hours since 2020-01-01");
            assertThatThrownBy(() -> job.write(NOON, 0.1, "a", 1e4, 1f))
                    .hasMessageContaining("beyond the range");
            assertThatThrownBy(() -> job.write(NOON, 0.1, "a", 173.16, 1f))
                    .hasMessageContaining("marks a missing value");
            assertThatThrownBy(job.write(NOON.minusDays(1), 0.1, "a", 1.0, 1f)::finish)
                    .hasMessageContaining("is late");
        }
        assertThat(store("refusing").read("time")).containsExactly("0", "6", "12");
    }
}
