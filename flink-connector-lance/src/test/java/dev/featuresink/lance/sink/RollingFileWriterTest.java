package dev.featuresink.lance.sink;

import static dev.featuresink.lance.testing.AllTypes.array;
import static dev.featuresink.lance.testing.AllTypes.row;
import static dev.featuresink.lance.testing.AllTypes.rowType;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.arrow.write.DataFiles;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RollingFileWriterTest {
    private static final int MB = 1 << 20;
    private static final RowType TYPE = rowType("id INT, payload BYTES");

    @TempDir Path table;

    private static FileLayout layout(RowType type) {
        return new LayoutRequest(type, Map.of(), null).resolve(null, "t");
    }

    private static RowData sized(int id, int bytes) {
        byte[] payload = new byte[bytes];
        new Random(id).nextBytes(payload);
        return row(id, payload);
    }

    private List<PendingFile> write(WriteLimits limits, int... sizes) throws IOException {
        List<RowData> rows =
                IntStream.range(0, sizes.length).mapToObj(i -> sized(i, sizes[i])).toList();
        return DataFiles.write(table, TYPE, layout(TYPE), limits, rows);
    }

    private List<String> filesOnDisk() throws IOException {
        try (Stream<Path> paths = Files.walk(table)) {
            return paths.filter(Files::isRegularFile)
                    .map(path -> path.getFileName().toString())
                    .toList();
        }
    }

    @Test
    void rollsAtTheRowLimit() throws IOException {
        assertThat(write(new WriteLimits(2, MB, MB), 1, 1, 1, 1, 1))
                .extracting(PendingFile::rows)
                .containsExactly(2L, 2L, 1L);
    }

    @Test
    void rollsAtTheByteLimit() throws IOException {
        assertThat(write(new WriteLimits(100, 100_000, MB), 60_000, 60_000, 1, 1))
                .extracting(PendingFile::rows)
                .containsExactly(2L, 2L);
    }

    @Test
    void writesNoFileWithoutRows() throws IOException {
        assertThat(write(DataFiles.DEFAULTS)).isEmpty();
        assertThat(filesOnDisk()).isEmpty();
    }

    @Test
    void aRowThatFindsNoRoomStartsTheNextFile() throws Exception {
        List<PendingFile> files =
                write(new WriteLimits(100, 100 * MB, MB), 200_000, 10, 300_000, 10);
        assertThat(files).extracting(PendingFile::rows).containsExactly(2L, 2L);
        assertThat(DataFiles.read(table, files))
                .extracting(row -> row.get("payload").toString().length() / 2)
                .containsExactly(200_000, 10, 300_000, 10);
    }

    @Test
    void aHugeRowGetsAnUncompressedFileOfItsOwn() throws Exception {
        GenericRowData huge = (GenericRowData) AllTypes.rows().get(0);
        huge.setField(AllTypes.ROW_TYPE.getFieldIndex("text"), AllTypes.text("a".repeat(400_000)));
        List<RowData> rows = List.of(AllTypes.rows().get(1), huge, AllTypes.rows().get(2));
        FileLayout layout =
                new LayoutRequest(AllTypes.ROW_TYPE, AllTypes.COLUMNS, null).resolve(null, "t");
        List<PendingFile> tight =
                DataFiles.write(
                        table, AllTypes.ROW_TYPE, layout, new WriteLimits(100, MB, MB), rows);
        List<PendingFile> roomy =
                DataFiles.write(table, AllTypes.ROW_TYPE, layout, DataFiles.DEFAULTS, rows);

        assertThat(tight).hasSize(3);
        assertThat(tight.get(1).bytes()).isGreaterThan(400_000);
        assertThat(roomy.get(0).bytes()).isLessThan(100_000);
        assertThat(DataFiles.read(table, tight)).isEqualTo(DataFiles.read(table, roomy));
    }

    @Test
    void refusesARowLargerThanTheBuffer() {
        assertThatThrownBy(() -> write(new WriteLimits(100, MB, MB), MB / 2))
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContainingAll("'write.buffer-size' is 1048576", table.toString());
    }

    @Test
    void writesA100MbValueWithTheDefaults() throws IOException {
        List<PendingFile> files = write(DataFiles.DEFAULTS, 10, 100 * MB, 10);
        assertThat(files.stream().mapToLong(PendingFile::rows).sum()).isEqualTo(3);
        assertThat(files.stream().mapToLong(PendingFile::bytes).sum()).isGreaterThan(100L * MB);
    }

    @Test
    void aWideTableRollsWhereANarrowOneStreams() throws IOException {
        WriteLimits limits = new WriteLimits(MB, 1000L * MB, 40 * MB);
        int[] sizes = new int[40];
        Arrays.fill(sizes, MB);
        assertThat(write(limits, sizes)).hasSize(1);

        RowType wide =
                rowType(
                        IntStream.range(0, 10)
                                .mapToObj(i -> "c" + i + " BYTES")
                                .collect(Collectors.joining(",")));
        RowData row = row(Collections.nCopies(10, new byte[MB / 10]).toArray());
        assertThat(DataFiles.write(table, wide, layout(wide), limits, Collections.nCopies(40, row)))
                .extracting(PendingFile::rows)
                .containsExactly(11L, 11L, 11L, 7L);
    }

    @Test
    void copiesARowThatIsChangedAfterwards() throws Exception {
        RowType type = rowType("v ARRAY<INT>");
        int[] values = new int[100];
        RowData reused = row(new GenericArrayData(values));
        try (RollingFileWriter writer =
                DataFiles.writer(table, type, layout(type), new WriteLimits(MB, MB, MB))) {
            for (int i = 0; i < 2000; i++) {
                Arrays.fill(values, i);
                writer.write(reused);
            }
            assertThat(DataFiles.read(table, writer.finishFiles()))
                    .isEqualTo(
                            IntStream.range(0, 2000)
                                    .mapToObj(i -> Map.of("v", Collections.nCopies(100, i)))
                                    .toList());
        }
    }

    @Test
    void aRefusedRowLeavesNoTrace() throws Exception {
        RowType type = rowType("v ARRAY<INT>, id INT NOT NULL");
        try (RollingFileWriter writer =
                DataFiles.writer(table, type, layout(type), DataFiles.DEFAULTS)) {
            assertThatThrownBy(() -> writer.write(row(array(null, 1, null), null)))
                    .hasMessageContaining("NOT NULL");
            writer.write(row(new GenericArrayData(new int[] {7}), 1));
            assertThat(DataFiles.read(table, writer.finishFiles()))
                    .containsExactly(Map.of("v", List.of(7), "id", 1));
        }
    }

    @Test
    void closeDeletesOnlyTheFilesThatWereNotHandedOver() throws Exception {
        List<PendingFile> handedOver;
        try (RollingFileWriter writer =
                DataFiles.writer(table, TYPE, layout(TYPE), new WriteLimits(2, MB, MB))) {
            writer.write(sized(0, 1));
            handedOver = writer.finishFiles();
            for (int i = 0; i < 3; i++) {
                writer.write(sized(i, 50_000));
            }
            // The encoder's thread begins the last file, and moves none after it.
            while (filesOnDisk().size() < 3) {
                Thread.sleep(5);
            }
        }
        assertThat(filesOnDisk()).containsExactly(handedOver.get(0).name());
    }

    @Test
    void aRefusedUploadFailsTheWriterAndNotTheJvm() throws Exception {
        AtomicInteger refusals = new AtomicInteger();
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext(
                "/",
                exchange -> {
                    boolean delete = exchange.getRequestMethod().equals("DELETE");
                    refusals.addAndGet(delete ? 0 : 1);
                    exchange.getRequestBody().readAllBytes();
                    exchange.sendResponseHeaders(delete ? 204 : 403, -1);
                    exchange.close();
                });
        server.start();
        TableLocation location =
                TableLocation.of(
                        "s3://bucket/t",
                        Map.of(
                                "endpoint",
                                "http://127.0.0.1:" + server.getAddress().getPort(),
                                "allow_http",
                                "true",
                                "region",
                                "us-east-1",
                                "access_key_id",
                                "key",
                                "secret_access_key",
                                "secret"));
        try (RollingFileWriter writer =
                new RollingFileWriter(
                        TableLoader.of(location),
                        TYPE,
                        layout(TYPE),
                        DataFiles.DEFAULTS,
                        () -> "f")) {
            writer.write(sized(0, 12 * MB));
            // The upload runs beside the next rows, so it fails the next batch or the barrier.
            assertThatThrownBy(() -> writer.write(sized(1, 12 * MB)))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("Can't write a data file in s3://bucket/t");
            assertThat(refusals).hasPositiveValue();
            assertThatThrownBy(writer::finishFiles).hasMessageContaining("has failed");
        } finally {
            server.stop(0);
        }
    }
}
