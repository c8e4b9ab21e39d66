package dev.featuresink.lance.commit;

import dev.featuresink.lance.commit.recovery.CommitRecord;
import dev.featuresink.lance.commit.recovery.DueTags;
import dev.featuresink.lance.format.CommitWatermark;
import dev.featuresink.lance.format.TransactionInfo;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/** Everything that a sink stores in the properties of a transaction. */
@Internal
public record SinkProperties(
        CommitRecord record, Optional<CommitWatermark> watermark, Optional<DueTags> tags) {
    Map<String, String> toMap() {
        Map<String, String> properties = new HashMap<>(record.toProperties());
        watermark.ifPresent(time -> properties.putAll(time.toProperties()));
        tags.ifPresent(due -> properties.putAll(due.toProperties()));
        return properties;
    }

    /** The properties of the same commit, once it has been moved past a rival's. */
    SinkProperties after(TransactionInfo rival) {
        return new SinkProperties(
                record,
                watermark.map(own -> CommitWatermark.of(rival).map(own::after).orElse(own)),
                tags);
    }
}
