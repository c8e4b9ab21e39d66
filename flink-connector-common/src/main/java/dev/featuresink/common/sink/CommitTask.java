package dev.featuresink.common.sink;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.common.protocol.BadRows;
import dev.featuresink.common.protocol.CommitOutcome;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.EventTime;
import dev.featuresink.common.serde.JsonSerializer;
import dev.featuresink.common.serde.VersionedJson;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/**
 * A committable on its way through Flink's committer. The committer stores the outcome in this
 * object, and Flink passes the same object downstream. Flink offers no other way from a committer
 * to the job's result.
 */
@Internal
public final class CommitTask {
    static final SimpleVersionedSerializer<CommitTask> SERIALIZER = new Serializer();

    private final Committable committable;
    private final @Nullable BadRows badRows;
    private @Nullable CommitOutcome outcome;

    CommitTask(
            Committable committable, @Nullable BadRows badRows, @Nullable CommitOutcome outcome) {
        this.badRows = badRows;
        this.committable = committable;
        this.outcome = outcome;
    }

    Committable committable() {
        return committable;
    }

    /** Nothing unless the job skips bad rows. */
    Optional<BadRows> badRows() {
        return Optional.ofNullable(badRows);
    }

    CommitOutcome outcome() {
        return requireNonNull(outcome, "not committed yet");
    }

    void complete(CommitOutcome result) {
        outcome = result;
    }

    record Stored(
            Committable committable, @Nullable BadRows badRows, @Nullable CommitOutcome outcome) {}

    private static final class Serializer implements SimpleVersionedSerializer<CommitTask> {
        private final JsonSerializer<Stored> json =
                new JsonSerializer<>(
                        new VersionedJson<>(
                                "commit-task",
                                3,
                                Stored.class,
                                List.of(
                                        Serializer::addEventTime,
                                        task -> task.putNull("badRows"))));

        private static void addEventTime(ObjectNode task) {
            ((ObjectNode) task.required("committable"))
                    .putObject("eventTime")
                    .put("previous", EventTime.NONE)
                    .put("reached", EventTime.NONE);
        }

        @Override
        public int getVersion() {
            return json.getVersion();
        }

        @Override
        public byte[] serialize(CommitTask task) {
            return json.serialize(new Stored(task.committable, task.badRows, task.outcome));
        }

        @Override
        public CommitTask deserialize(int version, byte[] serialized) {
            Stored stored = json.deserialize(version, serialized);
            return new CommitTask(stored.committable(), stored.badRows(), stored.outcome());
        }
    }
}
