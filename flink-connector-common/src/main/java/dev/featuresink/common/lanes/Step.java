package dev.featuresink.common.lanes;

import java.io.IOException;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;

/**
 * One lane's rows between two states of a table. A restored lane makes the step again from {@link
 * #start}, and must then get the same pieces, with the same rows in the same order.
 *
 * @param <C> the format's cursor
 */
@Internal
public interface Step<C> {
    /** The cursor that stands for exactly this step. */
    C start();

    /** The cursor after this step. */
    C end();

    /** The rows that the step takes back. They go first, and hold no watermark back. */
    default Rows retractions() throws IOException {
        return Rows.NONE;
    }

    /** Called once all the step's rows are loaded. */
    default void finish() {}

    int pieces();

    Rows rows(int piece) throws IOException;

    /** The {@link SourceTime#inputs} of a piece's rows. Equal times may be left out. */
    Rows times(int piece) throws IOException;

    /** The watermark that the table's writer had reached at the step's end, if it is known. */
    default OptionalLong writerWatermark() throws IOException {
        return OptionalLong.empty();
    }
}
