package dev.featuresink.e2e.cluster;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Python;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.zarr.testing.Place;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The Zarr sink in one of its layouts, read back by xarray. */
enum ZarrConnector implements Connector {
    TABLE {
        @Override
        public Map<String, String> options() {
            return Map.of(
                    "connector", "zarr",
                    "fields.embedding.dimension", "2",
                    "chunk.row", Integer.toString(ROWS_PER_FILE));
        }

        @Override
        String check() {
            return "assert (data.embedding.values == np.stack([ids, -ids], 1)).all()";
        }
    },

    /**
     * Ten ids make a step, and the last step is unsealed at every kill. The feed must keep its
     * order.
     */
    GRID {
        @Override
        public Map<String, String> options() {
            return Map.of(
                    "connector",
                    "zarr",
                    "layout",
                    "grid",
                    "grid.dimensions",
                    "step,x",
                    "grid.x.range",
                    "0,9,1",
                    "chunk.step",
                    "4",
                    "write.buffer-size",
                    "1 mb");
        }

        @Override
        public String feedColumns() {
            return "id BIGINT NOT NULL, step AS TO_TIMESTAMP_LTZ(id / 10, 0), WATERMARK FOR step AS"
                    + " step";
        }

        @Override
        public String columns() {
            return "step TIMESTAMP_LTZ(3), x BIGINT, id BIGINT, padding STRING";
        }

        @Override
        public String insert() {
            // The padding fills a writer's buffer, so that it stages a file.
            return "INSERT INTO features SELECT step, MOD(id, 10), id, REPEAT('x', %d) FROM feed"
                    .formatted((1 << 20) / ROWS_PER_FILE);
        }

        @Override
        public long visibleOf(long sent) {
            return (sent - 1) / 10 * 10;
        }

        @Override
        String check() {
            return """
            assert not data.id_is_null.values.any()
            seconds = data.step.values.astype("datetime64[s]").astype("int64")
            assert (data.id.values == 10 * seconds[:, None] + data.x.values).all()
            """;
        }
    };

    /** Python that checks the other values of the {@code data} against its {@code ids}. */
    abstract String check();

    /** Both, as they must get along in one {@code lib/}. */
    @Override
    public List<Path> bundles() {
        List<Path> bundles = new ArrayList<>(new LanceConnector().bundles());
        bundles.add(Path.of(System.getProperty("zarr.bundle")));
        return bundles;
    }

    @Override
    public long[] ids(Destination table) throws Exception {
        ObjectMapper json = new ObjectMapper();
        String ids =
                Python.runWithZarr(
                        """
                        import json, sys, numpy as np, xarray as xr
                        given = json.loads(sys.argv[2])
                        s3 = given and {
                            "key": given["access_key_id"], "secret": given["secret_access_key"],
                            "endpoint_url": given["endpoint"], "client_kwargs": {"region_name": given["region"]}}
                        data = xr.open_zarr(sys.argv[1], chunks=None, storage_options=s3 or None)
                        ids = data.id.values.ravel()
                        %s
                        print(ids.tolist())
                        """
                                .formatted(check()),
                        table.path(),
                        json.writeValueAsString(table.storage()));
        return json.readValue(ids, long[].class);
    }

    @Override
    public long rowCount(Destination table) throws IOException {
        try (ObjectStore store = table.location().openStore()) {
            return Place.read(store, "id").size();
        }
    }

    @Override
    public Set<String> uncommittedFiles(Destination table) throws IOException {
        try (ObjectStore store = table.location().openStore()) {
            return new TreeSet<>(store.list("_flink/staging", "flink-"));
        }
    }
}
