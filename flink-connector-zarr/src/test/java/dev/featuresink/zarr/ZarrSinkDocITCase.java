package dev.featuresink.zarr;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.options.Option;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Manual;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.format.GroupMetadata;
import dev.featuresink.zarr.staging.StoredArray;
import dev.featuresink.zarr.testing.Place;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Holds docs/zarr-sink.md to the code. */
class ZarrSinkDocITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(2)
                            .build());

    private static String page() throws IOException {
        return Manual.page("zarr-sink.md");
    }

    @Test
    void statementsWriteWhatTheyShow(@TempDir Path directory) throws Exception {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        for (String block : Manual.snippets("zarr-sink.md", "sql")) {
            for (String statement : block.replace("/data/", directory + "/").split(";\n")) {
                tables.executeSql(statement).await();
            }
        }
        tables.executeSql("INSERT OVERWRITE users VALUES (2, 1.7, ARRAY[3, 4, 5])").await();

        assertThat(Place.onDisk(directory.resolve("users.zarr")).read("id")).containsExactly("2");
        try (ObjectStore store = Place.onDisk(directory.resolve("weather.zarr")).open()) {
            Elements cells =
                    new StoredArray(GroupMetadata.readArray(store, "", "temperature").orElseThrow())
                            .readAll(store);
            assertThat(cells.count()).isEqualTo(2 * 9 * 4);
            assertThat(cells.getDouble(6 * 4 + 1)).isEqualTo(280.5);
            assertThat(cells.getDouble(6 * 4 + 3)).isNaN();
            assertThat(cells.getDouble((9 + 6) * 4 + 3)).isEqualTo(281);
        }
    }

    @Test
    void everyOptionIsThereWithItsDefault() throws IOException {
        String page = page();
        for (Option<?> option : ZarrSinkOptions.ALL) {
            boolean shared =
                    !page.contains("| `" + option.key() + "` |") || option.defaultValue() == null;
            assertThat(page)
                    .contains(
                            shared
                                    ? "`" + option.key() + "`"
                                    : "| `%s` | `%s` |"
                                            .formatted(option.key(), option.defaultValue()));
        }
    }
}
