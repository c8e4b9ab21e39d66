package dev.featuresink.lance.log;

import dev.featuresink.common.protocol.PendingFile;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Works out which rows a checkpoint's changes replace. */
@Internal
public interface Upserts extends Closeable {
    /**
     * The positions of the rows that are dead once the changes are made.
     *
     * @param stored all of them, for each of the table's fragments that loses any
     * @param pending for each pending data file that has any, by its name
     */
    @Internal
    record DeadRows(
            Map<Manifest.FragmentInfo, RoaringBitmap> stored, Map<String, RoaringBitmap> pending) {}

    /**
     * Reads the keys among the files, of which each writer's are in order.
     *
     * @param base the version that is changed, or null if no row is kept
     */
    DeadRows resolve(@Nullable Manifest base, List<PendingFile> files) throws IOException;
}
