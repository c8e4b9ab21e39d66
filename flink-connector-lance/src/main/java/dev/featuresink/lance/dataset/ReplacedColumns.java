package dev.featuresink.lance.dataset;

import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.NewFragment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.lance.FragmentMetadata;
import org.lance.fragment.DataFile;

/** Moves columns of a fragment into a new data file, and marks their old values as replaced. */
final class ReplacedColumns {
    /** The ids of the columns and of all their parts. */
    private final Set<Integer> replaced = new TreeSet<>();

    /** The ids of the table's other fields. */
    private final Set<Integer> others = new HashSet<>();

    /** All the files hold the same columns. */
    ReplacedColumns(Manifest base, Collection<NewFragment> files) {
        if (files.isEmpty()) {
            return;
        }
        List<Integer> written = files.iterator().next().fieldIds();
        for (Manifest.FieldInfo column : base.columns()) {
            List<Integer> ids =
                    base.fieldsOf(column.name()).stream().map(Manifest.FieldInfo::id).toList();
            (Collections.disjoint(ids, written) ? others : replaced).addAll(ids);
        }
    }

    long[] fieldIds() {
        return replaced.stream().mapToLong(Integer::longValue).toArray();
    }

    /** The fragment with the new file, and without the old files that hold nothing else. */
    FragmentMetadata in(FragmentMetadata fragment, DataFile newFile) {
        List<DataFile> files = new ArrayList<>();
        for (DataFile old : fragment.getFiles()) {
            if (IntStream.of(old.getFields()).anyMatch(others::contains)) {
                files.add(withoutColumns(old));
            }
        }
        files.add(newFile);
        return new FragmentMetadata(
                fragment.getId(),
                files,
                fragment.getPhysicalRows(),
                fragment.getDeletionFile(),
                fragment.getRowIdMeta(),
                fragment.getCreatedAtVersionMeta(),
                fragment.getLastUpdatedAtVersionMeta());
    }

    private DataFile withoutColumns(DataFile file) {
        return new DataFile(
                file.getPath(),
                IntStream.of(file.getFields())
                        .map(id -> replaced.contains(id) ? Manifest.REPLACED_FIELD : id)
                        .toArray(),
                file.getColumnIndices(),
                file.getFileMajorVersion(),
                file.getFileMinorVersion(),
                file.getFileSizeBytes(),
                file.getBaseId().orElse(null));
    }
}
