package dev.featuresink.lance.dataset;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Manual;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Finds the files that a sink without page checks has written, and saves what can be saved. */
class DeepCheckTest {
    @TempDir Path table;

    /** Fragment 0 is as the sink writes it now, and fragment 1 as Lance does by itself. */
    private void writeBothWays(SparseList list, String columns) throws Exception {
        try (DirectJob job = DirectJob.of(DirectJob.at(table), columns)) {
            for (RowData row : list.rows()) {
                job.write(row);
            }
            job.commit();
        }
        assertThat(problems()).isEmpty();
        UnguardedWriter.write(list, table.resolve("data/old.lance"));
        python(
                """
                from lance.fragment import DataFile, FragmentMetadata
                first = table.get_fragments()[0].metadata
                file = first.files[0]
                old = DataFile("old.lance", file.fields, file.column_indices, 2, 1)
                append = lance.LanceOperation.Append([FragmentMetadata(0, [old], first.physical_rows)])
                lance.LanceDataset.commit(path, append, read_version=table.version)
                """);
    }

    private List<String> problems() throws Exception {
        return DeepCheck.problemsOf(TableLoader.of(DirectJob.at(table)), fragment -> {});
    }

    private String python(String script) throws Exception {
        return Python.run(
                "import lance, sys\npath = sys.argv[1]\ntable = lance.dataset(path)\n" + script,
                table.toString());
    }

    @Test
    void anUnreadableFileIsNamedAndTheRestIsSaved() throws Exception {
        writeBothWays(SparseList.NULLS_AFTER_VALUES, "id INT, l ARRAY<INT>");

        assertThat(problems())
                .singleElement()
                .asString()
                .contains("Fragment 1, with 80000 rows, can't be read", "data/old.lance");

        String remedy =
                Manual.snippets("log.md", "python").get(0).replace("\"users.lance\"", "path");
        assertThat(
                        python(
                                remedy
                                        + "\n"
                                        + "print(saved.num_rows,"
                                        + " lance.dataset(path).to_table().num_rows)"))
                .isEqualTo("80000 80000");
        assertThat(problems()).isEmpty();
    }

    @Test
    void aFileThatMayBeMisreadIsNamed() throws Exception {
        writeBothWays(SparseList.LARGE_IN_NULLABLE_ROW, "id INT, l ROW<x ARRAY<STRING>>");

        assertThat(problems()).singleElement().asString().contains("data/old.lance");
    }
}
