package dev.featuresink.lance.upsert;

import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import org.apache.flink.annotation.Internal;

/**
 * The files that a job's present writers have opened since a checkpoint. Each of those writers
 * knows the keys in its own files, and gets none of the keys in the others'.
 *
 * <p>Earlier attempts of the job have the same {@code run}, and may have shared the keys out in
 * another way. But those of their files that can still be committed are from before the checkpoint.
 */
@Internal
public record OwnFiles(String run, long checkpoint) {
    /** From a writer's first file on. */
    static OwnFiles from(PendingFile first) {
        FileOrigin origin = FileOrigin.of(first.name()).orElseThrow();
        return new OwnFiles(origin.run(), origin.checkpoint());
    }

    boolean include(FragmentInfo fragment) {
        return fragment.data().size() == 1
                && FileOrigin.of(fragment.files().get(0))
                        .filter(
                                origin ->
                                        origin.run().equals(run)
                                                && origin.checkpoint() >= checkpoint)
                        .isPresent();
    }
}
