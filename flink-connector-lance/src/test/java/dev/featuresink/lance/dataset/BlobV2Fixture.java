package dev.featuresink.lance.dataset;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.source.SourceRun;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceDbShell;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A table with a blob of file format 2.2, a model of its values, and LanceDB beside it. */
abstract class BlobV2Fixture {
    @RegisterExtension static final LanceDbShell LANCE_DB = new LanceDbShell();

    static final String COLUMNS = "b BYTES, id BIGINT";
    static final int NULL = -1;

    /** LanceDB keeps the last two in a pack and in a side file of its own. */
    static final List<Integer> SIZES = List.of(0, NULL, 1, 0, 300, NULL, 70_000, 5 << 20);

    private static final String CONNECT =
            """
            const db = await lancedb.connect(args[0], {storageOptions: JSON.parse(args[1])});
            const row = (id, size) => ({id: BigInt(id), b: size < 0 ? null : Buffer.alloc(size, `<${id}/${size}>`)});
            """;

    @TempDir Path directory;
    String database;
    Map<String, String> storage = Map.of();
    LanceTable table;
    final Map<Long, String> model = new TreeMap<>();

    @BeforeEach
    void locate() throws IOException {
        database = directory.toString();
        table = loader().load();
    }

    @AfterEach
    void close() throws IOException {
        table.close();
    }

    TableLoader loader() {
        return TableLoader.of(TableLocation.of(database + "/t.lance", storage));
    }

    String lanceDb(String code, Object... more) throws IOException {
        return LANCE_DB.run(
                CONNECT + code,
                Stream.concat(
                                Stream.of(database, new ObjectMapper().writeValueAsString(storage)),
                                Stream.of(more))
                        .toArray());
    }

    /** What the script's {@code row} makes too. */
    byte[] blob(long id, int size) {
        String pattern = "<" + id + "/" + size + ">";
        byte[] bytes =
                size == NULL
                        ? null
                        : Arrays.copyOf(
                                pattern.repeat(size / pattern.length() + 1)
                                        .getBytes(StandardCharsets.UTF_8),
                                size);
        model.put(id, digest(bytes));
        return bytes;
    }

    static String digest(byte[] bytes) {
        if (bytes == null) {
            return "null";
        }
        CRC32 sum = new CRC32();
        sum.update(bytes);
        return bytes.length + "/" + sum.getValue();
    }

    void createByLanceDb(boolean stableRowIds) throws IOException {
        lanceDb(
                """
                await db.createEmptyTable('t', new arrow.Schema([lancedb.blob('b'), new arrow.Field('id', new arrow.Int64(), true)]),
                    {storageOptions: {newTableEnableStableRowIds: args[2], newTableDataStorageVersion: '2.2'}});
                """,
                stableRowIds);
        addByLanceDb(0);
    }

    void addByLanceDb(long first) throws IOException {
        lanceDb(
                "await (await db.openTable('t')).add(JSON.parse(args[3]).map((size, i) =>"
                        + " row(+args[2] + i, size)));",
                first,
                SIZES);
        for (int i = 0; i < SIZES.size(); i++) {
            blob(first + i, SIZES.get(i));
        }
    }

    void upsert(long first) throws Exception {
        try (DirectJob job = DirectJob.of(table.location(), COLUMNS, "id")) {
            for (int i = 0; i < SIZES.size(); i++) {
                job.put(blob(first + i, SIZES.get(i)), first + i);
            }
            job.commit();
        }
    }

    SourceRun source(String columns) {
        return new SourceRun(
                new Scan(
                        loader(),
                        AllTypes.rowType(columns),
                        VersionChoice.LATEST,
                        null,
                        Long.MAX_VALUE,
                        false,
                        null),
                1000);
    }

    void check() throws Exception {
        List<String> wanted = model.entrySet().stream().map(Object::toString).sorted().toList();
        assertThat(
                        lanceDb(
                                        """
                                        const t = await db.openTable('t');
                                        const rows = await t.query().select(['id']).withRowId().toArray();
                                        const blobs = await t.fetchBlobs('b', rows.map(row => row._rowid));
                                        const crc = require('node:zlib').crc32;
                                        return blobs.map((b, i) => rows[i].id + '=' + (b && b.length + '/' + (b.length && crc(b)))).join('\\n');
                                        """)
                                .lines()
                                .sorted())
                .as("by LanceDB")
                .isEqualTo(wanted);
        List<String> read = new ArrayList<>();
        source(COLUMNS)
                .forEach(
                        row ->
                                read.add(
                                        row.getLong(1)
                                                + "="
                                                + digest(
                                                        row.isNullAt(0)
                                                                ? null
                                                                : row.getBinary(0))));
        assertThat(read.stream().sorted()).as("by the source").isEqualTo(wanted);
    }
}
