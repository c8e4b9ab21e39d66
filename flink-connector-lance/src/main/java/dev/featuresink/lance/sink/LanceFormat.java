package dev.featuresink.lance.sink;

import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.sink.ClientView;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.arrow.LayoutRequest;
import dev.featuresink.lance.log.FileLayout;
import dev.featuresink.lance.log.LanceTable;
import dev.featuresink.lance.log.LanceTarget;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;

/** Writes and commits to one Lance table. */
@Internal
public final class LanceFormat implements SinkFormat {
    private static final long serialVersionUID = 1L;

    private final TableLocation location;
    private final LayoutRequest request;
    private final WriteLimits limits;

    public LanceFormat(TableLocation location, LayoutRequest request, WriteLimits limits) {
        this.location = location;
        this.request = request;
        this.limits = limits;
    }

    /** Compares the schema with the table's, if there is one and the client can reach it. */
    public void checkTable() {
        request.resolve(layoutSeenByClient().orElse(null), path());
    }

    @Override
    public boolean isKnownToExist() {
        return layoutSeenByClient().isPresent();
    }

    private Optional<FileLayout> layoutSeenByClient() {
        return ClientView.of(
                location,
                store -> {
                    // Fails at once, where Lance would retry for minutes.
                    store.list("_versions", "latest");
                    return new LanceTable(location, store).layout();
                });
    }

    @Override
    public FormatWriter openWriter(Supplier<String> fileStems) throws IOException {
        LeakWarning.logIfLoadedByJob();
        FileLayout layout;
        try (ObjectStore store = openStore()) {
            layout = request.resolve(new LanceTable(location, store).layout().orElse(null), path());
        }
        return new RollingFileWriter(location, request.rowType(), layout, limits, fileStems);
    }

    @Override
    public ObjectStore openStore() throws IOException {
        return location.openStore();
    }

    @Override
    public CommitTarget openTarget(ObjectStore store) {
        LeakWarning.logIfLoadedByJob();
        return new LanceTarget(
                location, store, limits.maxRowsPerFile() / 2, limits.maxBytesPerFile() / 2);
    }

    @Override
    public String name() {
        return "lance";
    }

    @Override
    public String path() {
        return location.toString();
    }
}
