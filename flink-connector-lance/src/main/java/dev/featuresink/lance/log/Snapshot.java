package dev.featuresink.lance.log;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.TableLocation;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The version of a table that was the latest when it was read.
 *
 * @param format the name of its file format, which may be one that the sink doesn't write
 */
record Snapshot(TableLocation location, Manifest manifest, Schema schema, String format) {
    long version() {
        return manifest.version();
    }

    FileLayout layout() {
        TableRules.checkNoMemWal(location, manifest);
        return new FileLayout(schema, FileFormat.named(format).orElseThrow(this::unknownFormat));
    }

    private UnrecoverableException unknownFormat() {
        return new UnrecoverableException(
                "Table %s has the file format %s, but the sink writes only %s. Copy the table into one of those."
                        .formatted(location, format, List.of(FileFormat.values())));
    }
}
