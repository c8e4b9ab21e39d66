package dev.featuresink.common.faults;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/**
 * What the suites share. A format runs one by extending it and making a table.
 *
 * @param <T> what the suite needs of the table
 */
public abstract class FaultSuite<T extends TestTable> {
    /** The first id of another writer's rows, and of rows that must never become visible. */
    protected static final long OTHER = Ledger.STREAM;

    protected T table;
    protected Scene scene;
    protected Faults faults;

    /** Closed after the test, last first. */
    protected final List<AutoCloseable> open = new ArrayList<>();

    /** A table that does not exist yet. */
    protected abstract T newTable(Path directory) throws Exception;

    @BeforeEach
    final void setScene(@TempDir Path directory) throws Exception {
        table = newTable(directory);
        scene = new Scene(table);
        faults = scene.faults();
        open.add(scene);
    }

    @AfterEach
    final void closeAll() throws Exception {
        // A set-up that was skipped has made no scene.
        if (faults != null) {
            faults.letWritersTidyUp();
        }
        Collections.reverse(open);
        IOUtils.closeAll(open);
    }

    protected final HarnessJob start() throws Exception {
        return start(WriteMode.APPEND);
    }

    protected final HarnessJob start(WriteMode mode) throws Exception {
        return HarnessJob.submit(scene, scene.sink(mode, OnRewind.FAIL), null, false, open);
    }

    protected final HarnessJob startWithoutCheckpoints() throws Exception {
        return HarnessJob.submit(scene, scene.sink(), null, true, open);
    }

    /** A new job, with a new id, from another's state. */
    protected final HarnessJob resume(HarnessJob.Checkpoint from) throws Exception {
        return resume(from, WriteMode.APPEND, OnRewind.FAIL);
    }

    protected final HarnessJob resume(HarnessJob.Checkpoint from, WriteMode mode, OnRewind onRewind)
            throws Exception {
        return HarnessJob.submit(scene, scene.sink(mode, onRewind), from, false, open);
    }
}
