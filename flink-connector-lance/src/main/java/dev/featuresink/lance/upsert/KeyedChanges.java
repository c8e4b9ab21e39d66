package dev.featuresink.lance.upsert;

import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.roaringbitmap.RoaringBitmap;

/** One checkpoint's changes to a table with a key, as the committer fits them to a version. */
@Internal
public interface KeyedChanges extends Closeable {
    /**
     * What the changes do to one version.
     *
     * @param replaced for each of its fragments that loses rows, their positions. Some may be
     *     deleted already
     * @param superseded the pending rows that are replaced at once, by the key of their file
     * @param rewritten data files that the committer has written, in place of superseded rows
     */
    @Internal
    record Effect(
            Map<FragmentInfo, RoaringBitmap> replaced,
            Map<String, RoaringBitmap> superseded,
            List<FileGroup> rewritten) {}

    /** Reads a checkpoint's helper files. */
    @Internal
    interface Reader {
        KeyedChanges read(Committable committable, FileLayout table) throws IOException;
    }

    /**
     * A later call must be for a later version with the same columns, in which no rows have come
     * back.
     */
    Effect on(Manifest base) throws IOException;

    /** For a table that is new, or whose rows are all replaced. */
    Effect onEmptyTable() throws IOException;

    /** For a table with stable row ids. The caller closes them. */
    Predecessors openPredecessors() throws IOException;

    /** Says that a version may have the rewritten files. Otherwise closing deletes them. */
    default void keepRewritten() {}
}
