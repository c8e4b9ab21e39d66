package dev.featuresink.common.rows;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;

/** A map as two arrays, which keeps the order of its entries, and keys that repeat. */
@Internal
public record MapEntries(ArrayData keyArray, ArrayData valueArray) implements MapData {
    @Override
    public int size() {
        return keyArray.size();
    }
}
