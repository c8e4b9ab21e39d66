package dev.featuresink.lance.changes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.lanes.LaneRun;
import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.LanceSourceBuilder;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The changelog of what pylance and LanceDB do to a table. */
class ForeignChangesITCase {
    private static final List<String> CHANGES =
            List.of(
                    "-U 1 v1",
                    "+U 1 merged",
                    "+I 5000 new",
                    "-U 2 v2",
                    "+U 2 updated",
                    "-D 3 v3",
                    "-U 1500 v1500",
                    "+U 1500 in place",
                    "-D 4 v4");

    @TempDir private Path directory;

    private List<LaneRun.Emitted> changes(int readers) throws Exception {
        LanceSourceBuilder source =
                Sources.of(
                                directory.resolve("t.lance"),
                                "scan.changelog=full",
                                "scan.after-version=1")
                        .setPrimaryKey("id");
        try (LaneRun run = new LaneRun(source.build(), readers)) {
            return run.toEnd();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"False", "True"})
    void ofPylanceWithAndWithoutStableRowIds(String stableRowIds) throws Exception {
        Python.run(
                """
                import lance, pyarrow as pa, sys
                path = sys.argv[1] + '/t.lance'
                def rows(ids, values):
                    return pa.table({'id': ids, 'v': values, 'n': [0] * len(ids)})
                lance.write_dataset(rows(list(range(3000)), [f'v{i}' for i in range(3000)]), path,
                                    max_rows_per_file=1000, enable_stable_row_ids=sys.argv[2] == 'True')
                table = lance.dataset(path)
                table.merge_insert('id').when_matched_update_all().when_not_matched_insert_all().execute(rows([1, 5000], ['merged', 'new']))
                table.update({'v': "'updated'"}, 'id = 2')
                table.delete('id = 3')
                table.merge_insert('id').when_matched_update_all().execute(pa.table({'id': [1500], 'v': ['in place']}))
                assert table.optimize.compact_files().fragments_removed > 1
                table.delete('id = 4')
                """,
                directory.toString(),
                stableRowIds);

        assertThat(Sources.texts(changes(3))).containsExactlyInAnyOrderElementsOf(CHANGES);
    }

    @Test
    void ofLanceDb() throws Exception {
        ProcessBuilder node =
                new ProcessBuilder(
                        "node",
                        "--eval",
                        """
                        (async () => {
                          const db = await require('@lancedb/lancedb').connect(process.argv[1]);
                          const row = (id, v) => ({id: BigInt(id), v, n: 0});
                          const table = await db.createTable('t', Array.from({length: 3000}, (_, i) => row(i, 'v' + i)));
                          await table.mergeInsert('id').whenMatchedUpdateAll().whenNotMatchedInsertAll().execute([row(1, 'merged'), row(5000, 'new')]);
                          await table.update({where: 'id = 2', values: {v: 'updated'}});
                          await table.delete('id = 3');
                          await table.mergeInsert('id').whenMatchedUpdateAll().execute([{id: 1500n, v: 'in place'}]);
                          if ((await table.optimize()).compaction.fragmentsRemoved < 2) throw new Error('Nothing was compacted.');
                          await table.delete('id = 4');
                        })();
                        """,
                        directory.toString());
        node.environment()
                .put("NODE_PATH", OutsidePrograms.nodeModulesWith("@lancedb/lancedb").toString());
        OutsidePrograms.outputOf(node);

        assertThat(Sources.texts(changes(2))).containsExactlyInAnyOrderElementsOf(CHANGES);
    }
}
