package dev.featuresink.lance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;

/** {@code $files}, {@code $tags} and {@code $indexes}, and the procedure that drops an index. */
class SystemTablesITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    @TempDir Path warehouse;
    private Path table;
    private Sql sql;

    @BeforeEach
    void indexAndThenUpsert() throws Exception {
        table = warehouse.resolve("t.lance");
        sql = Sql.batch().useCatalog(warehouse, Map.of());
        try (DirectJob job = DirectJob.of(DirectJob.at(table), "id BIGINT, name STRING", "id")) {
            job.put(1L, "a").put(2L, "b").put(3L, "c").put(4L, "d").advance(5000).commit();
            sql.run("CALL sys.create_tag('t', 'first')")
                    .run("CALL sys.create_index('t', 'id', 'btree')");
            job.put(2L, "B").put(5L, "e").put(6L, "f").delete(3L, null).commit();
        }
        sql.run("CALL sys.create_index('t', 'name', 'full_text')");
    }

    @Test
    void filesAndTagsAreThoseOnDisk() throws Exception {
        List<String> files =
                sql.rows(
                        "SELECT fragment_id, content, record_count, file_path, file_size_in_bytes"
                                + " FROM `t$files`");
        assertThat(files)
                .map(file -> file.substring(0, file.indexOf(", " + table)))
                .containsExactlyInAnyOrder("0, data, 4", "0, deletions, 2", "1, data, 3");
        for (String file : files) {
            String[] cells = file.split(", ");
            long bytes = Files.size(Path.of(cells[3]));
            assertThat(cells[4]).isEqualTo(cells[1].equals("data") ? Long.toString(bytes) : "null");
        }
        assertThat(
                        sql.rows(
                                "SELECT record_count FROM `t$files` /*+ OPTIONS('scan.tag' ="
                                        + " 'first') */"))
                .containsExactly("4");
        assertThat(
                        sql.rows(
                                "SELECT tag_name, version, writer_watermark, record_count,"
                                    + " commit_time IN (SELECT commit_time FROM `t$history`) FROM"
                                    + " `t$tags`"))
                .containsExactly("first, 1, 1970-01-01T00:00:05Z, 4, true");
        assertThat(sql.refusal("SELECT * FROM `t$tags` /*+ OPTIONS('scan.version' = '1') */"))
                .contains("no one version");
        assertThat(
                        sql.refusal(
                                "SELECT * FROM `t$files` /*+"
                                        + " OPTIONS('continuous.discovery-interval' = '1 s') */"))
                .contains("can't be followed");
    }

    @Test
    void aBranchIsListedAndHasSystemTablesOfItsOwn() throws Exception {
        assertThat(
                        sql.rows(
                                "CALL sys.create_branch(`table` => 't', branch => 'b', tag =>"
                                        + " 'first')"))
                .containsExactly("1");
        assertThat(sql.rows("SELECT * FROM `t$branches`")).containsExactly("b, null, 1");
        assertThat(sql.rows("SELECT record_count FROM `t$files` /*+ OPTIONS('branch' = 'b') */"))
                .containsExactly("4");
        assertThat(
                        sql.rows(
                                "SELECT id FROM TABLE(full_text_search('t', 'name', 'c e', 9,"
                                        + " MAP['branch', 'b']))"))
                .containsExactly("3");
        assertThat(sql.rows("CALL sys.delete_branch('t', 'b')")).containsExactly("1");
    }

    @Test
    void anIndexTellsWhatItLacksAndCanBeDropped() throws Exception {
        String lagging = "id_idx, [id], btree, 1, 2, 3, 1, null";
        String whole = "name_idx, [name], full_text, 1, 5, 0, 0, null";
        assertThat(sql.rows("SELECT * FROM `t$indexes`")).containsExactlyInAnyOrder(lagging, whole);

        assertThat(sql.refusal("CALL sys.drop_index('t', 'id_ix')"))
                .contains("Did you mean 'id_idx'?");
        assertThat(sql.rows("CALL sys.drop_index(`table` => 't', index_name => 'id_idx')"))
                .containsExactly("5");
        assertThat(LanceTables.with(table.toString(), Map.of(), Dataset::listIndexes))
                .containsExactly("name_idx");
        assertThat(sql.rows("SELECT * FROM `t$indexes` /*+ OPTIONS('scan.version' = '4') */"))
                .containsExactlyInAnyOrder(lagging, whole);
    }
}
