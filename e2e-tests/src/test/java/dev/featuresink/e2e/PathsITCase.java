package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.util.CollectionUtil;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** However a directory is spelled, both connectors mean the same one. */
@ExtendWith(MiniClusterExtension.class)
class PathsITCase {
    @TempDir Path directory;

    private List<String> spellings() {
        Path table = directory.resolve("mes données/a+b é");
        return List.of(
                table.toString(),
                table + "/",
                "file://" + table,
                table.toUri().toString(),
                Path.of("").toAbsolutePath().relativize(table).toString());
    }

    @ParameterizedTest
    @ValueSource(strings = {"lance", "zarr"})
    void everySpellingWritesAndReadsTheSameTable(String connector) throws Exception {
        TableEnvironment sql = TableEnvironment.create(EnvironmentSettings.inBatchMode());
        sql.getConfig().set("parallelism.default", "1");
        int rows = 0;
        for (String path : spellings()) {
            String table = "t" + ++rows;
            sql.executeSql(
                    "CREATE TABLE %s (id INT NOT NULL) WITH ('connector' = '%s', 'path' = '%s')"
                            .formatted(table, connector, path));
            sql.executeSql("INSERT INTO %s VALUES (%d)".formatted(table, rows)).await();
            assertThat(
                            CollectionUtil.iteratorToList(
                                    sql.executeSql("SELECT id FROM " + table).collect()))
                    .as(path)
                    .hasSize(rows);
        }
        assertThat(directory.resolve("mes données").toFile().list()).containsExactly("a+b é");
    }
}
