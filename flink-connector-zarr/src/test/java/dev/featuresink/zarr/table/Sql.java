package dev.featuresink.zarr.table;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/** Runs SQL on the test's cluster. */
final class Sql {
    private Sql() {}

    static List<Row> rows(TableEnvironment tables, String statement) throws Exception {
        List<Row> rows = new ArrayList<>();
        try (CloseableIterator<Row> results = tables.executeSql(statement).collect()) {
            results.forEachRemaining(rows::add);
        }
        return rows;
    }

    static List<String> texts(TableEnvironment tables, String statement) throws Exception {
        return rows(tables, statement).stream().map(row -> row.toString().substring(2)).toList();
    }
}
