package dev.featuresink.lance.format;

/**
 * The binary form in which Lance stores JSON. Lance's file writer and file reader take and give
 * this form, and the SDK has no call that converts it.
 *
 * <p>All numbers are big-endian. A document is a container: a header with its kind and its number
 * of members, an entry with the kind and the length of each member, and then the members' bytes. An
 * object has all its keys, sorted by their bytes, and then all its values. A lone scalar is wrapped
 * in a container of its own kind, whose count is 0.
 */
final class Jsonb {
    static final int SCALAR = 0x20000000;
    static final int OBJECT = 0x40000000;
    static final int ARRAY = 0x80000000;
    static final int COUNT_MASK = 0x1FFFFFFF;

    static final int NULL = 0x00000000;
    static final int STRING = 0x10000000;
    static final int NUMBER = 0x20000000;
    static final int FALSE = 0x30000000;
    static final int TRUE = 0x40000000;
    static final int CONTAINER = 0x50000000;
    static final int LENGTH_MASK = 0x0FFFFFFF;

    // A number's first byte. Integers follow it in 1, 2, 4 or 8 bytes.
    static final byte ZERO = 0x00;
    static final byte SIGNED = 0x40;
    static final byte UNSIGNED = 0x50;
    static final byte DOUBLE = 0x60;

    private Jsonb() {}
}
