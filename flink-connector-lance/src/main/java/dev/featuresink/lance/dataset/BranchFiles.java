package dev.featuresink.lance.dataset;

import java.io.IOException;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.lance.Ref;

/** Has Lance make and remove the files of a branch. */
@Internal
public final class BranchFiles {
    private BranchFiles() {}

    /** Starts a branch from an open version of the main branch. */
    public static void create(OpenVersion start, String name) throws IOException {
        // Lance opens the storage anew. Without the options, it would go to Amazon's servers.
        Map<String, String> storage = start.location().resolveOptions();
        start.change(
                "create a branch of",
                open -> {
                    Ref version = Ref.ofMain(open.version());
                    // The SDK refuses an empty map, which is what a local table has.
                    (storage.isEmpty()
                                    ? open.createBranch(name, version)
                                    : open.createBranch(name, version, storage))
                            .close();
                });
    }

    public static void delete(OpenVersion table, String name) throws IOException {
        table.change("delete a branch of", open -> open.branches().delete(name));
    }
}
