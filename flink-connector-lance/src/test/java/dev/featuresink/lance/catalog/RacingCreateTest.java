package dev.featuresink.lance.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;

/** Of several statements that create one table, one wins with both its columns and its key. */
class RacingCreateTest {
    @AutoClose("shutdownNow")
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @TempDir Path directory;

    private static FileLayout layout(String column) {
        return new LayoutRequest(AllTypes.rowType(column + " INT NOT NULL"), Map.of(), null)
                .resolve(null, "t");
    }

    private static Definition keyed(String column) {
        return new Definition(Map.of(), List.of(column), Map.of(), Map.of(), Map.of());
    }

    private TableDirectory table(String name) {
        return new TableDirectory(DirectJob.at(directory.resolve(name)));
    }

    /** The rival "staged" is an atomic CREATE TABLE AS, whose job would write the columns. */
    private static boolean wins(TableDirectory table, String rival) throws Exception {
        try {
            if (!rival.equals("staged")) {
                return table.create(layout(rival), keyed(rival));
            }
            table.begin("job", keyed(rival));
            return true;
        } catch (UnrecoverableException taken) {
            assertThat(taken).hasMessageFindingMatch("exists|is filling|has begun");
            if (rival.equals("staged") && table.isClaimedBy("job")) {
                table.drop();
            }
            return false;
        }
    }

    @Test
    void theWinnerKeepsItsDefinition() throws Exception {
        for (int round = 0; round < 8; round++) {
            List<String> rivals = List.of("a", "b", round % 2 == 0 ? "c" : "staged");
            TableDirectory table = table(round + ".lance");
            CyclicBarrier start = new CyclicBarrier(rivals.size());
            List<Future<Boolean>> results = new ArrayList<>();
            for (String rival : rivals) {
                results.add(
                        threads.submit(
                                () -> {
                                    start.await();
                                    return wins(table, rival);
                                }));
            }
            List<String> winners = new ArrayList<>();
            for (int i = 0; i < rivals.size(); i++) {
                if (results.get(i).get()) {
                    winners.add(rivals.get(i));
                }
            }

            assertThat(winners).hasSize(1);
            assertThat(table.definition().primaryKey()).isEqualTo(winners);
            if (!winners.contains("staged")) {
                assertThat(
                                LanceTables.with(
                                                table.location().toString(),
                                                Map.of(),
                                                Dataset::getSchema)
                                        .getFields())
                        .extracting(field -> field.getName())
                        .isEqualTo(winners);
            }
        }
    }

    @Test
    void aCreateThatWasCutShortIsCompletedOnlyByTheSameDefinition() throws Exception {
        TableDirectory same = table("same.lance");
        TableDirectory other = table("other.lance");
        same.define(keyed("a"));
        other.define(keyed("a"));

        Future<Boolean> completed = threads.submit(() -> same.create(layout("a"), keyed("a")));
        assertThatThrownBy(() -> other.create(layout("b"), keyed("b")))
                .hasMessageContaining("delete that directory");

        assertThat(other.definition()).isEqualTo(keyed("a"));
        assertThat(other.exists()).isFalse();
        assertThat(completed.get()).isTrue();
    }
}
