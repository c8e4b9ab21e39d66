package dev.featuresink.lance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Each kind of statement reaches the branch that it names, and no other. */
class BranchITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final String TRIAL = "t /*+ OPTIONS('branch' = 'trial') */";
    private static final String COLUMNS = "id INT PRIMARY KEY NOT ENFORCED, score INT";

    @TempDir private Path lake;
    private Sql sql;

    @BeforeEach
    void branchAKeyedTable() throws Exception {
        sql =
                Sql.batch()
                        .useCatalog(lake, Map.of())
                        .run("CREATE TABLE t (%s)", COLUMNS)
                        .run("INSERT INTO t VALUES (1, 10), (2, 20), (3, 30)")
                        .run("CALL sys.create_branch('t', 'trial')");
    }

    @Test
    void changesStreamsAndLookupsStayOnTheBranch() throws Exception {
        for (String hinted :
                List.of(
                        "UPDATE %s SET score = 0",
                        "UPDATE %s SET score = (SELECT MAX(score) FROM t) WHERE id IN (SELECT id"
                                + " FROM t)",
                        "DELETE FROM %s WHERE id = 1",
                        "DELETE FROM %s",
                        "DELETE FROM %s WHERE id IN (SELECT id FROM t)")) {
            assertThat(sql.refusal(hinted, TRIAL)).contains("Flink ignores hints");
        }
        sql.declare("b", COLUMNS, lake.resolve("t.lance"), "branch=trial")
                .run("INSERT INTO %s VALUES (1, 11), (4, 40)", TRIAL)
                .run("UPDATE b SET score = score + 2 WHERE id = 2")
                .run("DELETE FROM b WHERE id = 3");

        assertThat(sql.rows("SELECT * FROM t /*+ OPTIONS('branch' = 'main') */"))
                .containsExactlyInAnyOrder("1, 10", "2, 20", "3, 30");
        assertThat(sql.rows("SELECT * FROM %s", TRIAL))
                .containsExactlyInAnyOrder("1, 11", "2, 22", "4, 40");
        assertThat(sql.rows("SELECT * FROM `t$branches`")).containsExactly("trial, null, 2");

        Sql streaming =
                Sql.in(RuntimeExecutionMode.STREAMING)
                        .declare("b", COLUMNS, lake.resolve("t.lance"), "branch=trial");
        assertThat(
                        streaming.rows(
                                "SELECT * FROM b /*+ OPTIONS('scan.changelog' = 'full',"
                                    + " 'scan.after-version' = '2', 'scan.end-version' = '5') */"))
                .containsExactlyInAnyOrder(
                        "-U[1, 10]", "+U[1, 11]", "4, 40", "-U[2, 20]", "+U[2, 22]", "-D[3, 30]");
        assertThat(
                        streaming.rows(
                                "SELECT score FROM (SELECT x, PROCTIME() AS now FROM (VALUES (2),"
                                    + " (3)) AS v (x)) AS k JOIN b FOR SYSTEM_TIME AS OF k.now ON"
                                    + " b.id = k.x"))
                .containsExactly("22");
    }

    @Test
    void missingBranchIsNeverCreated() throws Exception {
        String misspelt = "t /*+ OPTIONS('branch' = 'trail') */";

        assertThat(sql.refusal("INSERT INTO %s VALUES (1, 1)", misspelt))
                .contains("has no branch 'trail'", "Its branches: trial.");
        assertThat(sql.refusal("SELECT * FROM %s", misspelt)).contains("has no branch 'trail'");
        assertThat(lake.resolve("t.lance/tree/trail")).doesNotExist();
        assertThat(sql.refusal("SELECT * FROM t /*+ OPTIONS('branch' = '../..') */"))
                .contains("can't name a branch");
        assertThat(
                        sql.refusal(
                                "INSERT INTO t /*+ OPTIONS('branch' = 'trial',"
                                    + " 'tag.automatic-creation' = 'watermark') */ VALUES (1, 1)"))
                .contains("can't be used with 'branch'");
    }
}
