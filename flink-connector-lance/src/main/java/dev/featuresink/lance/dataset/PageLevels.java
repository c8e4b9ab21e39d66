package dev.featuresink.lance.dataset;

import java.util.BitSet;

/**
 * How Lance numbers the kinds of gap in one page, and which numberings Lance 7 reads wrongly.
 *
 * <p>Each layer whose Arrow array has null bits gets a definition level for "null", and each list
 * that is empty somewhere gets one for "empty". The numbers run from the innermost layer outwards.
 * For {@code ROW<x ARRAY<INT>>} they may be: 1, {@code x} is null; 2, {@code x} is empty; 3, the
 * row is null.
 *
 * @param nulls the layers, by their index in the shape, at which the page has a null
 * @param empties those at which it has an empty list
 * @param nullable those that have a level for "null", whether or not the page uses it
 */
record PageLevels(ListShape shape, BitSet nulls, BitSet empties, BitSet nullable) {

    static PageLevels of(ListShape shape, BitSet nulls, BitSet empties) {
        BitSet nullable = new BitSet();
        boolean inNullStruct = false;
        for (int layer = 0; layer < shape.layers().size(); layer++) {
            // Lance copies a struct's nulls into its fields.
            boolean hasNulls = inNullStruct || nulls.get(layer);
            nullable.set(layer, hasNulls || shape.alwaysHasNullBitsAt(layer));
            inNullStruct = hasNulls && !shape.isListAt(layer);
        }
        return new PageLevels(shape, nulls, empties, nullable);
    }

    BitSet nullableStructs() {
        BitSet structs = new BitSet();
        nullable.stream().filter(layer -> !shape.isListAt(layer)).forEach(structs::set);
        return structs;
    }

    /** The most bits that the repetition and the definition level of one entry take. */
    int bits() {
        return bitsOf(shape.lists())
                + bitsOf(shape.depthBeneath() + nullable.cardinality() + empties.cardinality());
    }

    private static int bitsOf(int number) {
        return Integer.SIZE - Integer.numberOfLeadingZeros(number);
    }

    /** Whether the reader gets the page wrong if Lance lays it out as full-zip. */
    boolean areMisreadInFullZip() {
        if (nulls.isEmpty() && empties.isEmpty()) {
            // Full-zip drops levels that are never used, which undoes the lists' null bits.
            return shape.lists() > 1;
        }
        // The reader takes the lowest levels for values, one for each nullable struct. If the page
        // uses such a level, every later value moves (lance-format/lance#9254).
        int misread = nullableStructs().cardinality();
        for (int layer = shape.layers().size() - 1; layer >= 0; layer--) {
            if (nullable.get(layer) && misread-- > 0 && nulls.get(layer)) {
                return true;
            }
            if (empties.get(layer) && misread-- > 0) {
                return true;
            }
        }
        return false;
    }

    /**
     * The reader forgets to count a list that has no level of its own. It then takes the gaps of a
     * list further out for nulls of a struct between the two, in any layout.
     */
    boolean areMisread() {
        boolean listWithoutLevels = false;
        boolean nullableStruct = false;
        boolean outerList = false;
        for (int layer = shape.layers().size() - 1; layer >= 0; layer--) {
            if (shape.isListAt(layer)) {
                outerList |= nullableStruct;
                listWithoutLevels |= !nullable.get(layer) && !empties.get(layer);
            } else {
                nullableStruct |= listWithoutLevels && nullable.get(layer);
            }
            if (outerList && (nulls.get(layer) || empties.get(layer))) {
                return true;
            }
        }
        return false;
    }
}
