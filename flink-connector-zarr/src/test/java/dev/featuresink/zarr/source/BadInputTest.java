package dev.featuresink.zarr.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.zarr.format.ZarrJson;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BadInputTest {
    @TempDir private Path directory;

    private void edit(String array, Consumer<ObjectNode> change) throws IOException {
        Path file = directory.resolve("zarr.json");
        ObjectNode root = ZarrJson.parse(Files.readAllBytes(file), "root");
        change.accept((ObjectNode) root.at("/consolidated_metadata/metadata/" + array));
        Files.write(file, ZarrJson.toBytes(root));
    }

    private static void enlarge(Path file, long size) throws IOException {
        try (RandomAccessFile sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.setLength(size);
        }
    }

    private void assertStops(String columns, String... words) {
        assertThatThrownBy(() -> SourceDriver.of(Stores.scan(directory, columns)))
                .isInstanceOf(SuppressRestartsException.class)
                .cause()
                .hasMessageContainingAll(words);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "temprature FLOAT | Did you mean 'temperature'?",
                "cell INT | holds int64, which can't be read as INT. Declare BIGINT",
                "lon FLOAT | Declare DOUBLE",
                "lat TIMESTAMP(3) | Declare FLOAT",
                "station DOUBLE | Declare STRING",
                "cell ARRAY<ARRAY<BIGINT>> | can't be read as ARRAY<BIGINT>",
                "wind ROW<u FLOAT> | 'wind.u' is neither an array nor a dimension"
            })
    void aColumnOrTypeThatTheStoreLacksIsRefused(String columns, String message) {
        assertThatThrownBy(() -> Stores.scan(Stores.path("stores/weather.zarr"), columns))
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource({
        "2, zstd",
        "2, gzip",
        "2, zlib",
        "2, lz4",
        "2, none",
        "2, lz41",
        "2, zstd2",
        "3, checked",
        "3, blosc"
    })
    void aDamagedChunkIsAnErrorThatNamesIt(int format, String array) throws Exception {
        Stores.copy("matrix/compressors-v" + format, directory);
        String key = array + (format == 2 ? "/1.0" : "/c/1/0");
        byte[] whole = Files.readAllBytes(directory.resolve(key));
        byte[] noise = new byte[whole.length + 1];
        new Random(1).nextBytes(noise);
        for (byte[] damaged : List.of(new byte[0], Arrays.copyOf(whole, whole.length - 3), noise)) {
            Files.write(directory.resolve(key), damaged);
            assertStops("`" + array + "` INT", "chunk " + key, "array '" + array + "'");
        }
    }

    @Test
    void bloscDataThatIsDamagedBehindAnIntactHeaderIsAnError() throws Exception {
        Path chunk = Stores.copy("matrix/compressors-v2", directory).resolve("lz41/0.0");
        byte[] bytes = Files.readAllBytes(chunk);
        Arrays.fill(bytes, 16, bytes.length, (byte) 0x7f);
        Files.write(chunk, bytes);
        assertStops("lz41 INT", "lz41/0.0", "not valid Blosc");
    }

    @Test
    void aDamagedShardIndexIsAnError() throws Exception {
        Path shard = Stores.copy("matrix/shards-v3", directory).resolve("dense/c/0/0");
        byte[] bytes = Files.readAllBytes(shard);
        bytes[bytes.length - 9] ^= 1;
        Files.write(shard, bytes);
        assertStops("dense INT", "dense/c/0/0", "checksum");
        Files.write(shard, new byte[5]);
        assertStops("dense INT", "shorter than its index");
    }

    @Test
    void aFailedReadIsAnErrorThatARestartMayCure() throws Exception {
        Path chunk = Stores.copy("matrix/compressors-v2", directory).resolve("zstd/1.0");
        Files.delete(chunk);
        Files.createSymbolicLink(chunk, chunk);
        assertThatThrownBy(() -> SourceDriver.of(Stores.scan(directory, "zstd INT")))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("zstd/1.0", "array 'zstd'");
    }

    @Test
    void anUnknownCodecOrCalendarIsRefusedButSparesTheOtherArrays() throws Exception {
        Stores.copy("stores/weather.zarr", directory);
        edit("cell", array -> array.withArray("codecs").addObject().put("name", "numcodecs.lzma"));
        edit("time", array -> array.withObjectProperty("attributes").put("calendar", "lunar"));
        assertThatThrownBy(() -> Stores.scan(directory, "cell BIGINT"))
                .hasMessageContainingAll("array 'cell'", "codec 'lzma'");
        assertThatThrownBy(() -> Stores.scan(directory, "`time` TIMESTAMP(3)"))
                .hasMessageContainingAll("array 'time'", "calendar 'lunar'");
        assertThat(SourceDriver.of(Stores.scan(directory, "`time` BIGINT, lat FLOAT")).rows)
                .hasSize(12 * 9);
    }

    @Test
    void aDayThatSqlLacksIsAnError() throws Exception {
        Stores.copy("matrix/calendars-v3", directory);
        assertStops("`360_day` TIMESTAMP(3)", "array '360_day'", "1999-02-29", "STRING");
    }

    @Test
    void aMissingValueInANotNullColumnIsAnError() throws Exception {
        Stores.copy("matrix/masks-v3", directory);
        assertStops("counts INT NOT NULL", "Column 'counts'", "Remove NOT NULL");
    }

    @Test
    void whatIsTooLargeIsRefusedUnread() throws Exception {
        Stores.copy("matrix/compressors-v3", directory);
        enlarge(directory.resolve("zstd/c/0/0"), 1L << 33);
        assertStops("zstd INT", "array 'zstd'", "limit of 268435456 bytes");

        Files.write(directory.resolve("lz4/c/0/0"), new byte[] {0, 0, 0, 0x70, 0});
        assertStops("lz4 INT", "array 'lz4'", "more than the limit");

        edit(
                "gzip",
                array ->
                        array.withObject("/chunk_grid/configuration")
                                .putArray("chunk_shape")
                                .add(1 << 30)
                                .add(1 << 30));
        assertThatThrownBy(() -> Stores.scan(directory, "gzip INT"))
                .hasMessageContainingAll("array 'gzip'", "limit of 268435456 bytes");

        enlarge(directory.resolve("zarr.json"), 1L << 33);
        assertThatThrownBy(() -> Stores.scan(directory, ""))
                .hasMessageContainingAll("zarr.json", "limit of 67108864 bytes");
    }

    @Test
    void whatIsNoStoreIsRefused() throws Exception {
        assertThatThrownBy(() -> Stores.scan(directory, ""))
                .hasMessageContaining("There is no Zarr group or array at");
        Files.writeString(directory.resolve("zarr.json"), "{\"zarr_format\": ");
        assertThatThrownBy(() -> Stores.scan(directory, ""))
                .hasMessageContaining("zarr.json is not valid JSON");
        assertThatThrownBy(() -> Stores.scan(directory, "", "group", "a/../.."))
                .hasMessageContaining("Option 'group' must be");
    }

    @Test
    void arraysThatDisagreeOnALengthAreRefused() throws Exception {
        Stores.copy("stores/weather.zarr", directory);
        edit("lat", array -> array.putArray("shape").add(8));
        assertThatThrownBy(() -> Stores.scan(directory, ""))
                .hasMessageContaining("'lat' has the length 8, but 9");
    }
}
