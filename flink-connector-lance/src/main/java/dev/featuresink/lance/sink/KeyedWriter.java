package dev.featuresink.lance.sink;

import dev.featuresink.common.sink.FormatWriter;
import java.io.IOException;
import java.util.BitSet;

/** A writer that keeps an index of its share of the table's keys. */
interface KeyedWriter extends FormatWriter {
    /**
     * Builds the index.
     *
     * @param expected the key groups that the writer will get, as far as they are known
     * @param overwrites whether its first rows replace the table's
     */
    void start(BitSet expected, boolean overwrites) throws IOException;
}
