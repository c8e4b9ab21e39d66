package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.faults.LifecycleSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.LanceTables;
import java.nio.file.Path;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;

@Tag("cluster")
class UpsertLifecycleITCase extends LifecycleSuite {
    private UpsertTestTable upserted;

    @Override
    protected TestTable newTable(Path directory) {
        upserted = new UpsertTestTable(directory);
        return upserted;
    }

    /** The replayed rows replace their first copies, which cuts the lists of the first run. */
    @Override
    protected void assertSecondHundredWasWrittenAgain() {
        assertThat(LanceTables.versions(upserted.uri())).hasSize(4);
        assertThat(
                        LanceTables.rows(upserted.uri()).stream()
                                .map(row -> (Long) row.get("id"))
                                .filter(id -> id >= 0))
                .containsExactlyInAnyOrderElementsOf(LongStream.range(0, 400).boxed().toList());
    }
}
