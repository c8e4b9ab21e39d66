package dev.featuresink.common.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.faults.ModelJob.Sealed;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What a table may hold after a schedule, judged from rows alone. Every written row is unique. */
final class ModelOracle {
    private final Set<Sealed> completed = new HashSet<>();
    private final Set<Sealed> acknowledged = ConcurrentHashMap.newKeySet();
    private final Set<Long> foreign = new HashSet<>();
    private final boolean mayForce;

    ModelOracle(boolean mayForce) {
        this.mayForce = mayForce;
    }

    /** The job may now commit these. */
    void completed(ModelJob.State state) {
        completed.addAll(state.pending());
    }

    /** A committer said that this is in the table. */
    void acknowledged(Sealed commit) {
        acknowledged.add(commit);
    }

    void foreignRow(long id) {
        foreign.add(id);
    }

    Set<Long> sinkRows(List<Long> version) {
        Set<Long> rows = new HashSet<>(version);
        assertThat(rows.size()).as("distinct rows of %s", version).isEqualTo(version.size());
        rows.removeAll(foreign);
        return rows;
    }

    void checkVersions(List<List<Long>> history) {
        Set<Long> before = Set.of();
        for (List<Long> version : history) {
            Set<Long> rows = sinkRows(version);
            assertThat(rows.containsAll(before)).as("%s keeps %s", rows, before).isTrue();
            Set<Long> whole = new HashSet<>();
            completed.stream().map(Sealed::rows).filter(rows::containsAll).forEach(whole::addAll);
            assertThat(rows).as("whole completed checkpoints").isEqualTo(whole);
            assertThat(
                            mayForce
                                    || rows.isEmpty()
                                    || completed.stream()
                                            .anyMatch(
                                                    each ->
                                                            Set.copyOf(each.rowsSoFar())
                                                                    .equals(rows)))
                    .as("%s is one job's history up to a checkpoint", rows)
                    .isTrue();
            before = rows;
        }
    }

    void checkNothingIsLost(List<Long> last, boolean foreignRowsStay) {
        Set<Long> rows = new HashSet<>(last);
        acknowledged.forEach(
                each ->
                        assertThat(rows.containsAll(each.rows()))
                                .as("%s has %s", rows, each.rows())
                                .isTrue());
        assertThat(!foreignRowsStay || rows.containsAll(foreign))
                .as("%s has %s", rows, foreign)
                .isTrue();
    }
}
