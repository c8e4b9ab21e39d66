package dev.featuresink.zarr.commit;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.staging.Staging;
import dev.featuresink.zarr.staging.StoredArray;
import dev.featuresink.zarr.staging.TableFiles;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * Adds a checkpoint's files to a store of the layout {@code table}.
 *
 * <p>A block of full chunks can be moved into place without decoding, but only at a chunk boundary.
 * So the remainders are appended first, until the store's last chunk is full. If they are too few
 * for that, one block is decoded to fill it. {@link TableFiles} describes blocks and remainders.
 */
final class TableCommit {
    private final Staging staging;
    private final Draft draft;
    private final List<StoredArray> arrays;
    private final Deque<PendingFile> blocks = new ArrayDeque<>();

    TableCommit(Staging staging, Draft draft) {
        this.staging = staging;
        this.draft = draft;
        this.arrays = draft.arrays();
    }

    void add(List<PendingFile> files) throws IOException {
        files.stream().filter(TableFiles::isBlock).forEach(blocks::add);
        placeBlocksAtAnEdge();
        for (PendingFile file : files) {
            if (!TableFiles.isBlock(file)) {
                append(TableFiles.readRemainder(staging, file, arrays), (int) file.rows());
                draft.spend(List.of(file.name()));
            }
        }
        if (!blocks.isEmpty()) {
            PendingFile block = blocks.remove();
            append(TableFiles.readBlock(staging, block, arrays), (int) block.rows());
            draft.spend(TableFiles.partsOf(block, arrays));
        }
    }

    private void append(List<Elements> rows, int count) throws IOException {
        int first = Math.min(count, draft.rowsToEdge());
        draft.append(rows, 0, first);
        placeBlocksAtAnEdge();
        draft.append(rows, first, count - first);
    }

    private void placeBlocksAtAnEdge() throws IOException {
        while (!blocks.isEmpty() && draft.rowsToEdge() == 0) {
            PendingFile block = blocks.remove();
            List<String> parts = TableFiles.partsOf(block, arrays);
            draft.place(parts, staging.sizes(block, parts));
        }
    }
}
