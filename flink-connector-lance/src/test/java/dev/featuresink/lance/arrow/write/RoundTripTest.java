package dev.featuresink.lance.arrow.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.BadRowException;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.commit.Publisher;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.RollingFileWriter;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.source.SourceRun;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Random rows of random types come back from Lance's reader as they went in. */
class RoundTripTest {
    /** Raise it with -DroundTrip.seeds=1000 after an upgrade of Lance. */
    private static final int SEEDS = Integer.getInteger("roundTrip.seeds", 60);

    @ParameterizedTest
    @EnumSource
    void everyFormOfARowReadsBackTheSame(FileFormat format, @TempDir Path directory)
            throws Exception {
        for (int seed = 0; seed < SEEDS; seed++) {
            check(seed, format, directory);
        }
    }

    static void check(int seed, FileFormat format, Path directory) throws Exception {
        Random random = new Random(new Random(seed).nextLong() + format.ordinal());
        RandomTable table = RandomTable.of(random, format);
        RandomRows source = new RandomRows(random, table);
        RowDataSerializer serializer = new RowDataSerializer(table.rowType());
        long bufferBytes = RandomTable.pick(random, List.of(1L << 20, 256L << 20));
        List<Object> expected = new ArrayList<>();
        List<PendingFile> files;
        try (RollingFileWriter writer =
                DataFiles.writer(
                        directory,
                        table.rowType(),
                        table.layout(),
                        new WriteLimits(1 << 20, 1 << 30, bufferBytes))) {
            for (int left = RandomTable.pick(random, List.of(1, 2, 9, 200, 1500, 5000));
                    left > 0;
                    left--) {
                if (seed % 3 == 0 && random.nextInt(4) == 0) {
                    sendBadRow(writer, (GenericRowData) source.next().flink(), random);
                }
                RandomRows.Sample sample = source.next();
                RowData row = (RowData) sample.flink();
                expected.add(sample.stored());
                writer.write(
                        switch (random.nextInt(3)) {
                            case 0 -> row;
                            case 1 -> serializer.toBinaryRow(row);
                            default -> split(serializer.toBinaryRow(row));
                        });
            }
            files = writer.finishFiles();
        }
        List<Map<String, Object>> actual = DataFiles.read(directory, files);
        assertThat(actual.size()).as("rows of seed %d", seed).isEqualTo(expected.size());
        for (int i = 0; i < expected.size(); i++) {
            assertThat((Object) actual.get(i))
                    .as("row %d of seed %d, %s", i, seed, table.layout())
                    .isEqualTo(expected.get(i));
        }
    }

    /**
     * The writer has copied a part of this row when it refuses it, and must keep no trace of that.
     */
    private static void sendBadRow(RollingFileWriter writer, GenericRowData row, Random random) {
        row.setField(random.nextInt(row.getArity()), new Object());
        assertThatThrownBy(() -> writer.write(row)).isInstanceOf(BadRowException.class);
    }

    /** What the source reads, written again, is what Lance's reader found the first time. */
    @ParameterizedTest
    @EnumSource
    void theSourceReadsEveryTypeAsItWasWritten(FileFormat format, @TempDir Path directory)
            throws Exception {
        int readAsBinary = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            Random random = new Random(new Random(seed).nextLong() + format.ordinal());
            RandomTable table =
                    seed % 6 == 5
                            ? RandomTable.wide(random, format)
                            : RandomTable.of(random, format);
            RandomRows source = new RandomRows(random, table);
            List<RandomRows.Sample> samples =
                    Stream.generate(source::next)
                            .limit(RandomTable.pick(random, List.of(1, 9, 200)))
                            .toList();
            TableLocation location = DirectJob.at(directory.resolve("table-" + seed));
            try (ObjectStore store = location.openStore()) {
                new Publisher(TableLoader.of(location).loadOn(store)).create(table.layout());
            }
            try (DirectJob job =
                    DirectJob.of(
                            location,
                            new LayoutRequest(table.rowType(), Map.of(), null),
                            DirectJob.LIMITS)) {
                for (RandomRows.Sample sample : samples) {
                    job.write((RowData) sample.flink());
                }
                job.commit();
            }
            Scan scan =
                    new Scan(
                            TableLoader.of(location),
                            table.rowType(),
                            VersionChoice.LATEST,
                            null,
                            Long.MAX_VALUE,
                            false,
                            null);
            List<RowData> read = new SourceRun(scan, 1).readAll();
            readAsBinary += read.get(0) instanceof BinaryRowData ? 1 : 0;
            List<Map<String, Object>> again =
                    DataFiles.read(
                            directory,
                            DataFiles.write(
                                    directory,
                                    table.rowType(),
                                    table.layout(),
                                    DataFiles.DEFAULTS,
                                    read));

            assertThat((Object) again)
                    .as("seed %d, %s", seed, table.layout())
                    .isEqualTo(samples.stream().map(RandomRows.Sample::stored).toList());
        }
        assertThat(readAsBinary).isPositive();
    }

    /** The same row across small segments, as Flink's sorters hand it out. */
    private static RowData split(BinaryRowData row) {
        int size = 64;
        byte[] bytes = new byte[row.getSizeInBytes() + 8 + size];
        row.getSegments()[0].get(row.getOffset(), bytes, 8, row.getSizeInBytes());
        MemorySegment[] segments = new MemorySegment[bytes.length / size];
        Arrays.setAll(
                segments,
                i ->
                        MemorySegmentFactory.wrap(
                                Arrays.copyOfRange(bytes, i * size, (i + 1) * size)));
        BinaryRowData split = new BinaryRowData(row.getArity());
        split.pointTo(segments, 8, row.getSizeInBytes());
        return split;
    }
}
