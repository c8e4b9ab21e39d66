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
import dev.featuresink.lance.log.Versions;
import dev.featuresink.lance.upsert.KeyResolver;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Writes and commits to one Lance table. */
@Internal
public final class LanceFormat implements SinkFormat {
    private static final long serialVersionUID = 1L;

    private final TableLocation location;
    private final LayoutRequest request;
    private final WriteLimits limits;

    private final @Nullable PrimaryKey key;

    public LanceFormat(
            TableLocation location,
            LayoutRequest request,
            WriteLimits limits,
            @Nullable PrimaryKey key) {
        this.key = key;
        this.location = location;
        this.request = request;
        this.limits = limits;
    }

    /** The layout of the files, after a comparison with the table if the client can reach one. */
    public FileLayout checkTable() {
        return request.resolve(layoutSeenByClient().orElse(null), path());
    }

    @Override
    public boolean takesChanges() {
        return key != null;
    }

    @Override
    public boolean isKnownToExist() {
        return layoutSeenByClient().isPresent();
    }

    private Optional<FileLayout> layoutSeenByClient() {
        return ClientView.of(
                location,
                store -> {
                    new Versions(location, store).checkReachable();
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
        return key == null
                ? new RollingFileWriter(location, request.rowType(), layout, limits, fileStems)
                : new ChangeWriter(location, key, layout, limits, fileStems);
    }

    @Override
    public TableLocation location() {
        return location;
    }

    @Override
    public CommitTarget openTarget(ObjectStore store) {
        LeakWarning.logIfLoadedByJob();
        return new LanceTarget(
                location,
                store,
                new LanceTarget.Settings(
                        limits.maxRowsPerFile() / 2,
                        limits.maxBytesPerFile() / 2,
                        request.addsColumns()),
                new KeyResolver(location));
    }

    @Override
    public String name() {
        return "lance";
    }
}
