package dev.featuresink.common.rows;

import java.lang.reflect.Type;
import java.util.Map;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.types.logical.LogicalType;

/** Converts maps, keeping the order of their entries. */
final class MapConverter extends ValueConverter {
    private final ValueConverter key;
    private final ValueConverter value;
    private final ArrayConverter keys;
    private final ArrayConverter values;

    MapConverter(String path, LogicalType type, LogicalType keyType, LogicalType valueType) {
        super(path, type);
        key = of(path + ".key", keyType);
        value = of(path + ".value", valueType);
        keys = new ArrayConverter(path, type, key);
        values = new ArrayConverter(path, type, value);
    }

    @Override
    MapData convert(Object given) {
        if (!(given instanceof Map<?, ?> map)) {
            throw wrongClass(given.getClass());
        }
        return new MapEntries(keys.convert(map.keySet()), values.convert(map.values()));
    }

    @Override
    void check(Type declared) {
        if (!JavaTypes.mayHold(declared, Map.class)) {
            throw wrongClass(declared);
        }
        key.check(JavaTypes.argument(declared, 0));
        value.check(JavaTypes.argument(declared, 1));
    }

    @Override
    String expected() {
        return "a Map";
    }
}
