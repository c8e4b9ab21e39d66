package dev.featuresink.lance.changes;

import dev.featuresink.common.lanes.Rows;
import java.io.IOException;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * A step of a changelog. Every lane has every block, and of its rows those with the lane's keys.
 */
final class ChangeStep extends VersionStep {
    private final Changelog changelog;
    private final RowType columns;
    private final Snapshot before;
    private final RowSet removed;
    private final boolean dropsUnchanged;
    private final Pairing pairing;
    private boolean isPaired;

    /**
     * What a version has taken away.
     *
     * @param wholesale whether it has also written rows anew that it didn't change, as an overwrite
     *     does. An update that changes nothing is then left out
     */
    record Removal(Snapshot before, RowSet rows, boolean wholesale) {
        long bytesPerRow() {
            return rows.byFragment().keySet().stream()
                    .mapToLong(before::bytesPerRow)
                    .max()
                    .orElse(0);
        }
    }

    ChangeStep(
            LanceLanes format,
            Share share,
            LanceCursor start,
            Removal removal,
            Snapshot after,
            RowSet added,
            WriterWatermark writer) {
        super(format, start, after, blocksOf(format, after, added, removal.bytesPerRow()), writer);
        changelog = format.changelog();
        columns = format.scan().columns();
        before = removal.before();
        removed = removal.rows();
        dropsUnchanged = removal.wholesale();
        pairing = new Pairing(share, changelog.routingAmong(columns), after, blocks);
    }

    private Pairing pairing() throws IOException {
        if (!isPaired) {
            pairing.pair(before, removed, changelog.isKeyed() ? Pairing.MOST_KEYS : 0);
            isPaired = true;
        }
        return pairing;
    }

    @Override
    public Rows retractions() throws IOException {
        return new Changes(before.read(columns, pairing().deleted())) {
            @Override
            public @Nullable RowData next() throws IOException {
                RowData row = rows.next();
                return row == null ? null : show(row, RowKind.DELETE);
            }
        };
    }

    @Override
    public Rows rows(int piece) throws IOException {
        Pairing.Block block = pairing().block(piece);
        boolean needsOld = changelog.mode() == Changelog.Mode.FULL || dropsUnchanged;
        OldImages old = OldImages.read(before, columns, needsOld ? block.replaced() : new long[0]);
        return new NewRows(after.read(columns, block.rows()), block.replaced(), old);
    }

    /** Rows of one version, which it gives their kinds and their metadata. */
    private abstract class Changes implements Rows {
        final SelectedRows rows;
        private final GenericRowData metadata = new GenericRowData(changelog.metadata().size());
        private final JoinedRowData joined = new JoinedRowData();

        Changes(SelectedRows rows) {
            this.rows = rows;
        }

        final RowData show(RowData image, RowKind kind) {
            for (int i = 0; i < metadata.getArity(); i++) {
                metadata.setField(
                        i,
                        switch (changelog.metadata().get(i)) {
                            case ROW_KIND -> StringData.fromString(kind.shortString());
                            case VERSION -> after.manifest().version();
                        });
            }
            RowData change = metadata.getArity() == 0 ? image : joined.replace(image, metadata);
            change.setRowKind(changelog.asInserts() ? RowKind.INSERT : kind);
            return change;
        }

        @Override
        public final void close() throws IOException {
            rows.close();
        }
    }

    /** The inserts and updates of one block. An update's two images come right after each other. */
    private final class NewRows extends Changes {
        private final long[] replaced;
        private final OldImages old;
        private final RowDataSerializer binary = new RowDataSerializer(columns);
        private int read;
        private @Nullable RowData pendingImage;

        NewRows(SelectedRows rows, long[] replaced, OldImages old) {
            super(rows);
            this.replaced = replaced;
            this.old = old;
        }

        @Override
        public @Nullable RowData next() throws IOException {
            RowData pending = pendingImage;
            if (pending != null) {
                pendingImage = null;
                return show(pending, RowKind.UPDATE_AFTER);
            }
            for (RowData row = rows.next(); row != null; row = rows.next()) {
                long address = replaced.length == 0 ? KeyAddresses.NONE : replaced[read++];
                if (address == KeyAddresses.NONE) {
                    return show(row, RowKind.INSERT);
                }
                if (dropsUnchanged && binary.toBinaryRow(row).equals(old.at(address))) {
                    continue;
                }
                if (changelog.mode() == Changelog.Mode.UPSERT) {
                    return show(row, RowKind.UPDATE_AFTER);
                }
                pendingImage = row;
                return show(old.at(address), RowKind.UPDATE_BEFORE);
            }
            return null;
        }
    }
}
