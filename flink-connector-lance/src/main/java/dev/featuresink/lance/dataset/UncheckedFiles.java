package dev.featuresink.lance.dataset;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.format.Manifest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;

/**
 * Finds the data files that Lance 7 may misread without an error: those with a list inside a
 * nullable struct, whose pages no {@link PagePlan} has checked.
 */
@Internal
public final class UncheckedFiles {
    private UncheckedFiles() {}

    /** The names of the columns that have a list inside a nullable struct. */
    public static List<String> columnsAtRisk(FileLayout layout) {
        List<Field> columns = layout.schema().getFields();
        return layout.format() == FileFormat.V2_0
                ? List.of()
                : ListShape.allIn(columns).stream()
                        .filter(
                                shape ->
                                        shape.layers().stream()
                                                .anyMatch(
                                                        layer ->
                                                                ListShape.isStruct(layer)
                                                                        && layer.isNullable()))
                        .map(shape -> columns.get(shape.column()).getName())
                        .distinct()
                        .toList();
    }

    /** The keys of such files in a fragment. */
    public static List<String> in(
            TableLocation location, FileLayout layout, Manifest.FragmentInfo fragment)
            throws IOException {
        List<String> unchecked = new ArrayList<>();
        if (!columnsAtRisk(layout).isEmpty()) {
            for (Manifest.FileInfo file : fragment.data()) {
                Schema schema = DataFileReader.schemaOf(location, file);
                if (!FileSchemas.hasCheckedPages(schema)
                        && !columnsAtRisk(new FileLayout(schema, layout.format())).isEmpty()) {
                    unchecked.add(file.key());
                }
            }
        }
        return unchecked;
    }
}
