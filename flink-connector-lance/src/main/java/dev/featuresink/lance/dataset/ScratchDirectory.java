package dev.featuresink.lance.dataset;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** A temporary directory that Lance can read and write like a table. Closing it deletes it. */
record ScratchDirectory(TableLocation location) implements Closeable {
    static ScratchDirectory create(String prefix) throws IOException {
        return new ScratchDirectory(
                TableLocation.of(Files.createTempDirectory(prefix).toString(), Map.of()));
    }

    Path file(String name) {
        return Path.of(location.resolve(name));
    }

    @Override
    public void close() throws IOException {
        try (ObjectStore store = location.openStore()) {
            store.deleteTree("");
        }
    }
}
