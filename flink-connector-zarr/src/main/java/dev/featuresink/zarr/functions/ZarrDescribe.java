package dev.featuresink.zarr.functions;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.zarr.ZarrSourceOptions;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.ChunkReader;
import dev.featuresink.zarr.format.GroupMetadata;
import dev.featuresink.zarr.model.ColumnTypes;
import dev.featuresink.zarr.model.Dimensions;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.FunctionHint;
import org.apache.flink.table.functions.TableFunction;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * {@code zarr_describe(path)}: a row for each array of a group. What can't be read has a NULL type
 * and a {@code problem}.
 */
@PublicEvolving
@FunctionHint(
        output =
                @DataTypeHint(
                        "ROW<name STRING, role STRING, dimensions ARRAY<STRING>, zarr_type STRING,"
                                + " sql_type STRING, shape ARRAY<BIGINT>, chunks ARRAY<INT>, shards"
                                + " ARRAY<INT>, codecs ARRAY<STRING>, attributes STRING, problem"
                                + " STRING>"))
public final class ZarrDescribe extends TableFunction<Row> {
    private static final long serialVersionUID = 1L;

    public void eval(@Nullable String path) throws IOException {
        eval(path, Map.of());
    }

    /** Takes the options {@code storage.*}, {@code group} and {@code dimensions}. */
    public void eval(@Nullable String path, @Nullable Map<String, String> texts)
            throws IOException {
        if (path == null || texts == null) {
            return;
        }
        try {
            OptionValues options =
                    new OptionValues(
                            List.of(
                                    CommonOptions.PATH,
                                    CommonOptions.STORAGE,
                                    ZarrSourceOptions.GROUP,
                                    ZarrSourceOptions.DIMENSIONS));
            texts.forEach(options::set);
            options.set(CommonOptions.PATH.key(), path);
            GroupMetadata group = ZarrSourceOptions.store(options).read();
            Dimensions dimensions =
                    new Dimensions(
                            group, options.find(ZarrSourceOptions.DIMENSIONS).orElse(List.of()));
            group.arrays().forEach((name, array) -> collect(describe(name, array, dimensions)));
        } catch (IllegalArgumentException | UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
    }

    private static Row describe(String name, ArrayMetadata array, Dimensions dimensions) {
        Optional<List<String>> names = dimensions.find(name, array);
        String type = null;
        String sqlType = null;
        int[] chunks = null;
        int[] shards = null;
        String problem = null;
        try {
            type = array.type().toString();
            chunks = ChunkReader.chunkShapeOf(array);
            shards = Arrays.equals(chunks, array.chunkShape()) ? null : array.chunkShape();
            sqlType = ColumnTypes.natural(array).asSummaryString();
        } catch (UnrecoverableException e) {
            problem = e.getMessage();
        }
        return Row.of(
                name,
                names.equals(Optional.of(List.of(name))) ? "coordinate" : "variable",
                names.map(list -> list.toArray(String[]::new)).orElse(null),
                type,
                sqlType,
                Arrays.stream(array.shape()).boxed().toArray(Long[]::new),
                boxed(chunks),
                boxed(shards),
                array.codecNames().toArray(String[]::new),
                array.attributes().isObject() ? array.attributes().toString() : "{}",
                problem);
    }

    private static Integer @Nullable [] boxed(int @Nullable [] values) {
        return values == null ? null : Arrays.stream(values).boxed().toArray(Integer[]::new);
    }
}
