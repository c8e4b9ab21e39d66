package dev.featuresink.lance.dataset;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.log.FileFormat;
import dev.featuresink.lance.log.FileLayout;
import dev.featuresink.lance.log.Manifest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.lance.file.LanceFileReader;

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
                Schema schema = schemaOf(location, file);
                if (!FileSchemas.hasCheckedPages(schema)
                        && !columnsAtRisk(new FileLayout(schema, layout.format())).isEmpty()) {
                    unchecked.add(file.key());
                }
            }
        }
        return unchecked;
    }

    @SuppressWarnings("try") // The SDK's reader declares that closing throws any exception.
    private static Schema schemaOf(TableLocation location, Manifest.FileInfo file)
            throws IOException {
        String uri = file.elsewhere() ? file.key() : location.resolve(file.key());
        try (BufferAllocator allocator = new RootAllocator();
                LanceFileReader reader =
                        LanceFileReader.open(uri, location.resolveOptions(), allocator)) {
            return reader.schema();
        } catch (Exception e) {
            // The SDK throws IOException without declaring it.
            throw location.failure("read " + file.key() + " of", e);
        }
    }
}
