package dev.featuresink.e2e.benchmark;

import java.io.Serializable;
import java.nio.file.Path;

/** One contender's way to do one workload. It is sent to the contender's own JVM. */
public interface Trial extends Serializable {

    /** Does all that is not to be timed, and returns the rest. The directory is new and empty. */
    Prepared prepare(long rows, Path directory) throws Exception;

    /** The timed part. */
    interface Prepared {
        Outcome run() throws Exception;
    }

    /** What a run left behind, which is looked at after the clock has stopped. */
    interface Outcome {
        long countRows() throws Exception;
    }
}
