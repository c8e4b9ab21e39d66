package dev.featuresink.lance.upsert;

import java.io.IOException;

/** Takes the {@link KeyPrinter print} of a key, and a number that goes with the key. */
interface KeyVisitor {
    void visit(long high, long low, long value) throws IOException;

    /** Takes keys in the order of their prints. Of equal keys, the newest comes first. */
    interface InOrder {
        /** A key is {@code repeated} if it equals the one before. */
        void visit(long high, long low, long value, boolean repeated) throws IOException;
    }
}
