package dev.featuresink.lance.clients;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The matrix: a client makes a table of each {@link Kind}, and takes turns with the connector at
 * changing and reading it. All tables go through each step together, in one process or one job. The
 * system property {@code kinds} chooses some, by a regular expression.
 *
 * <p>A row is given by its {@code id} and {@code n}. The other columns follow from {@code n}: a
 * {@code word} with a full-text index, a vector {@code vec}, and the kind's column {@code c}, which
 * is null if {@code n} ends in 9.
 */
@Tag("cluster")
class OtherClientsITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final double SOUGHT = 1060.2;

    @TempDir Path warehouse;
    private final Sql sql = Sql.batch();

    /** What every table must hold: {@code n} by {@code id}. */
    private final SortedMap<Long, Long> model = new TreeMap<>();

    private final SortedMap<Long, Long> branchModel = new TreeMap<>();

    private Client client;
    private List<Kind> kinds;

    @ParameterizedTest
    @EnumSource
    void theirTablesStayRightAsBothWriteToThem(Client maker) throws Exception {
        client = maker;
        kinds =
                Stream.of(Kind.values())
                        .filter(kind -> kind.toString().matches(System.getProperty("kinds", ".*")))
                        .filter(kind -> kind != Kind.BLOB_V2 || maker == Client.LANCEDB)
                        .toList();
        sql.tables().getConfig().set("parallelism.default", "1");
        sql.useCatalog(warehouse, Map.of());
        theyDo(client, "make", Map.of("rows", put(LongStream.rangeClosed(1, 100), 0)));
        for (Kind kind : kinds) {
            assertThat(sql.rows("DESCRIBE `%s`", kind))
                    .last()
                    .asString()
                    .startsWith("c, " + kind.type + ",");
            declareKeyed(kind);
        }
        if (kinds.contains(Kind.BRANCH)) {
            weWriteToTheBranch();
        }

        weInsert(
                kind -> "`" + kind + "`",
                OtherClientsITCase::allColumnsOf,
                put(LongStream.rangeClosed(101, 200), 0));
        weInsert(
                kind -> kind == Kind.PRIMARY_KEY ? "primary_key" : "keyed_" + kind,
                OtherClientsITCase::allColumnsOf,
                put(LongStream.range(20, 70).map(i -> i * 3 - 8), 1000));
        weInsert(
                kind -> "lacking_" + kind,
                kind -> "id, n, word, vec",
                put(LongStream.of(10, 110, 210), 1999));
        theyRead(client);

        weCompactAndExpire();
        theyRead(client);

        theyDo(
                client,
                "write",
                Map.of(
                        "added", put(LongStream.rangeClosed(300, 320), 0),
                        "merged", put(LongStream.of(5, 6, 105, 400), 3000),
                        "deleted", "id % 25 = 0"));
        model.keySet().removeIf(id -> id % 25 == 0);
        weRead();

        weMergeWithoutTheirColumn();
        weCompactAndExpire();
        // LanceDB reads pylance's tables too. The older pylance can't read all of LanceDB's.
        for (Client reader : Stream.of(client, Client.LANCEDB).distinct().toList()) {
            theyRead(reader);
        }
    }

    private void weWriteToTheBranch() throws Exception {
        sql.run(
                "INSERT INTO keyed_branch /*+ OPTIONS('branch' = 'trial') */ (id, n) VALUES (1,"
                        + " 7009), (500, 7019)");
        branchModel.putAll(model);
        branchModel.putAll(Map.of(1L, 7009L, 500L, 7019L));
    }

    private Path pathOf(Kind kind) {
        return warehouse.resolve(kind + ".lance");
    }

    private void declareKeyed(Kind kind) throws Exception {
        String shared =
                "id BIGINT PRIMARY KEY NOT ENFORCED, n BIGINT, word STRING, vec ARRAY<FLOAT>";
        sql.declare("keyed_" + kind, shared + ", c " + kind.type, pathOf(kind))
                .declare("lacking_" + kind, shared, pathOf(kind))
                .declare("merging_" + kind, shared, pathOf(kind), "merge-engine=partial-update");
    }

    /** Notes new rows in the model, and returns them as pairs of {@code id} and {@code n}. */
    private List<List<Long>> put(LongStream ids, long offset) {
        List<List<Long>> rows = ids.mapToObj(id -> List.of(id, id + offset)).toList();
        rows.forEach(row -> model.put(row.get(0), row.get(1)));
        return rows;
    }

    private static String formulaOf(Kind kind) {
        return "CASE WHEN MOD(n, 10) <> 9 THEN CAST(%s AS %s) END"
                .formatted(kind.formula, kind.type);
    }

    private static String allColumnsOf(Kind kind) {
        return "id, n, word, vec, " + formulaOf(kind);
    }

    private void weInsert(
            Function<Kind, String> table, Function<Kind, String> columns, List<List<Long>> rows)
            throws Exception {
        sql.run("DROP TEMPORARY VIEW IF EXISTS changes")
                .run(
                        """
                        CREATE TEMPORARY VIEW changes AS
                        SELECT id, n, 'w' || CAST(MOD(n, 7) AS STRING) AS word, ARRAY[CAST(n AS FLOAT), 1] AS vec
                        FROM (SELECT CAST(id AS BIGINT) AS id, CAST(n AS BIGINT) AS n FROM (VALUES %s) AS given (id, n))
                        """,
                        rows.stream()
                                .map(row -> "(%d, %d)".formatted(row.get(0), row.get(1)))
                                .collect(Collectors.joining(", ")));
        StatementSet inserts = sql.tables().createStatementSet();
        for (Kind kind : kinds) {
            inserts.addInsertSql(
                    "INSERT INTO %s SELECT %s FROM changes"
                            .formatted(table.apply(kind), columns.apply(kind)));
        }
        inserts.execute().await();
    }

    /**
     * The merge copies each row's {@code c}. It moves the rows, and changes none of their values.
     */
    private void weMergeWithoutTheirColumn() throws Exception {
        weInsert(
                // A merge engine refuses blobs, so that table gets plain upserts.
                kind -> (kind == Kind.BLOB_V2 ? "keyed_" : "merging_") + kind,
                kind ->
                        kind == Kind.BLOB_V2
                                ? allColumnsOf(kind)
                                : "id, n, CAST(NULL AS STRING), vec",
                pairsOf(model).stream().filter(row -> row.get(0) % 2 == 0).toList());
    }

    private void weCompactAndExpire() throws Exception {
        for (Kind kind : kinds) {
            String path = pathOf(kind).toString();
            assertThat(sql.rows("CALL sys.compact('%s')", kind).get(0))
                    .as("%s", kind)
                    .doesNotStartWith("0,");
            int versions = LanceTables.versions(path).size();
            sql.rows("CALL sys.expire_versions(`table` => '%s', retain_last => 1)", kind);
            assertThat(LanceTables.versions(path)).as("%s", kind).hasSizeLessThan(versions);
        }
    }

    private void weRead() throws Exception {
        List<String> queries = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (Kind kind : kinds) {
            queries.add(
                    "SELECT '%s', id, n, CAST(c AS STRING) IS NOT DISTINCT FROM CAST(%s AS STRING) FROM `%1$s`"
                            .formatted(kind, formulaOf(kind)));
            model.forEach((id, n) -> expected.add("%s, %d, %d, true".formatted(kind, id, n)));
        }
        assertThat(sql.rows("%s", String.join(" UNION ALL ", queries)).stream().map(String::strip))
                .containsExactlyInAnyOrderElementsOf(expected);
    }

    private JsonNode theyDo(Client who, String action, Map<String, Object> details)
            throws Exception {
        List<Map<String, Object>> requests = new ArrayList<>();
        for (Kind kind : kinds) {
            Map<String, Object> request = new HashMap<>(details);
            request.put("action", action);
            request.put("kind", kind.toString());
            request.put("path", pathOf(kind).toString());
            request.put("filters", List.of("id >= 90 AND id < 120", "c IS NULL", kind.filter));
            requests.add(request);
        }
        JsonNode answers = who.ask(requests);
        SoftAssertions.assertSoftly(
                softly -> {
                    for (int i = 0; i < kinds.size(); i++) {
                        softly.assertThat(answers.get(i).path("error").asText())
                                .as("%s is to %s %s", who, action, kinds.get(i))
                                .isEmpty();
                    }
                });
        return answers;
    }

    private void theyRead(Client who) throws Exception {
        JsonNode answers = theyDo(who, "read", Map.of("word", "w3", "vector", List.of(SOUGHT, 1)));
        SoftAssertions softly = new SoftAssertions();
        for (int i = 0; i < kinds.size(); i++) {
            Kind kind = kinds.get(i);
            JsonNode answer = answers.get(i);
            Map<String, List<?>> parts = new HashMap<>(expectedOf(kind));
            if (who == Client.PYLANCE && kind == Kind.STABLE_ROW_IDS) {
                // pylance 0.38 finds a row by its old words too, also after its own updates.
                parts.remove("matching");
            }
            parts.forEach(
                    (part, expected) ->
                            softly.assertThat(answer.path(part).toString())
                                    .as("'%s' of %s, read by %s", part, kind, who)
                                    .isEqualTo(Client.JSON.valueToTree(expected).toString()));
        }
        softly.assertAll();
    }

    private Map<String, List<?>> expectedOf(Kind kind) {
        return Map.of(
                "rows",
                pairsOf(model),
                "branch",
                kind == Kind.BRANCH ? pairsOf(branchModel) : List.of(),
                "wrong",
                List.of(),
                "filtered",
                List.of(
                        idsWhere((id, n) -> id >= 90 && id < 120),
                        idsWhere((id, n) -> n % 10 == 9),
                        idsWhere((id, n) -> n % 10 != 9 && kind.meetsFilter.test(n))),
                "matching",
                idsWhere((id, n) -> n % 7 == 3),
                "nearest",
                model.keySet().stream()
                        .sorted(Comparator.comparingDouble(id -> Math.abs(model.get(id) - SOUGHT)))
                        .limit(3)
                        .toList());
    }

    private static List<List<Long>> pairsOf(SortedMap<Long, Long> rows) {
        return rows.entrySet().stream().map(row -> List.of(row.getKey(), row.getValue())).toList();
    }

    private List<Long> idsWhere(BiPredicate<Long, Long> test) {
        return model.keySet().stream().filter(id -> test.test(id, model.get(id))).toList();
    }
}
