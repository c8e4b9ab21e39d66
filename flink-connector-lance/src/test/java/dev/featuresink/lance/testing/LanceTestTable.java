package dev.featuresink.lance.testing;

import dev.featuresink.common.faults.SharedTable;
import dev.featuresink.common.faults.Step;
import dev.featuresink.common.rows.RowConverter;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.WriteLimits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.RowType;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.Fragment;
import org.lance.FragmentMetadata;
import org.lance.Transaction;
import org.lance.WriteParams;
import org.lance.cleanup.CleanupPolicy;
import org.lance.compaction.CompactionOptions;
import org.lance.operation.Append;

/**
 * A Lance table of {@code (id, negated)} for the fault suites, checked with Lance's own scanner.
 */
public class LanceTestTable implements SharedTable {
    private static final RowType ROW_TYPE =
            (RowType)
                    DataTypes.ROW(
                                    DataTypes.FIELD("id", DataTypes.BIGINT()),
                                    DataTypes.FIELD("negated", DataTypes.BIGINT()))
                            .getLogicalType();

    private final TableLoader loader;
    private final TableLocation location;
    private final Map<String, String> storage;

    public LanceTestTable(Path directory) {
        this(directory.resolve("table.lance").toString(), Map.of());
    }

    public LanceTestTable(String uri, Map<String, String> storage) {
        this(TableLoader.of(TableLocation.of(uri, storage)), storage);
    }

    /** The sinks go through the loader. Checks and rivals go by the path, with these options. */
    public LanceTestTable(TableLoader loader, Map<String, String> storage) {
        this.loader = loader;
        this.location = loader.location();
        this.storage = storage;
    }

    public String uri() {
        return location.toString();
    }

    public TableLoader loader() {
        return loader;
    }

    public TableLocation location() {
        return location;
    }

    public <T> T with(Function<Dataset, T> action) {
        return LanceTables.with(uri(), storage, action);
    }

    public void change(Consumer<Dataset> action) {
        with(
                dataset -> {
                    action.accept(dataset);
                    return null;
                });
    }

    @Override
    public SinkFormat format() {
        return new LanceFormat(
                loader,
                new LayoutRequest(ROW_TYPE, Map.of(), null),
                new WriteLimits(1_000, 1L << 30, 8L << 20),
                null);
    }

    @Override
    public RowConverter<Long> converter() {
        return id -> GenericRowData.of(id, -id);
    }

    @Override
    public Map<String, Step> storageSteps() {
        return Map.of(
                "before putIfAbsent in _versions",
                Step.REQUEST_IN_FLIGHT,
                "before putIfAbsent",
                Step.BEFORE_RECEIPT);
    }

    @Override
    public boolean fencesOverwrites() {
        return true;
    }

    @Override
    public List<List<Long>> history() {
        return eachVersion(version -> idsOf(LanceTables.rows(version)));
    }

    /** The ids of one version's rows, after a check of their other values. */
    protected List<Long> idsOf(List<Map<String, Object>> rows) {
        return rows.stream().map(LanceTestTable::checkedId).toList();
    }

    private static long checkedId(Map<String, Object> row) {
        long id = (Long) row.get("id");
        row.forEach(
                (column, value) -> {
                    if (value != null
                            && !column.equals("id")
                            && !(column.equals("negated") && value.equals(-id))) {
                        throw new AssertionError("A value is under the wrong column: " + row);
                    }
                });
        return id;
    }

    @Override
    public Set<String> strayFiles() {
        Set<String> files = new TreeSet<>(list("data", "flink-"));
        location.localPath()
                .map(root -> root.resolve("_flink/staging").toFile().list())
                .ifPresent(staged -> files.addAll(List.of(staged)));
        eachVersion(Dataset::getFragments).stream()
                .flatMap(List::stream)
                .forEach(
                        fragment ->
                                fragment.metadata()
                                        .getFiles()
                                        .forEach(file -> files.remove(file.getPath())));
        return files;
    }

    public <T> List<T> eachVersion(Function<Dataset, T> read) {
        if (!exists()) {
            return List.of();
        }
        return with(
                dataset ->
                        dataset.listVersions().stream()
                                .map(org.lance.Version::getId)
                                .sorted()
                                .map(
                                        number -> {
                                            try (Dataset version =
                                                    dataset.checkoutVersion(number)) {
                                                return read.apply(version);
                                            }
                                        })
                                .toList());
    }

    private boolean exists() {
        return list("_versions", "").stream().anyMatch(name -> name.endsWith(".manifest"));
    }

    private List<String> list(String directory, String prefix) {
        try (ObjectStore store = location.openStore()) {
            return store.list(directory, prefix);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public long version() {
        return exists() ? with(Dataset::version) : 0;
    }

    @Override
    public void append(List<Long> ids) throws Exception {
        change(
                dataset -> {
                    try (VectorSchemaRoot batch =
                            VectorSchemaRoot.create(dataset.getSchema(), dataset.allocator())) {
                        for (int i = 0; i < ids.size(); i++) {
                            ((BigIntVector) batch.getVector("id")).setSafe(i, ids.get(i));
                            ((BigIntVector) batch.getVector("negated")).setSafe(i, -ids.get(i));
                        }
                        batch.setRowCount(ids.size());
                        WriteParams params =
                                new WriteParams.Builder()
                                        .withStorageOptions(storage)
                                        .withMode(WriteParams.WriteMode.APPEND)
                                        .build();
                        List<FragmentMetadata> fragments =
                                Fragment.create(uri(), dataset.allocator(), batch, params);
                        new CommitBuilder(dataset)
                                .execute(
                                        new Transaction(
                                                dataset.version(),
                                                Append.builder().fragments(fragments).build()))
                                .close();
                    }
                });
    }

    @Override
    public void compactAndCleanUp() throws Exception {
        change(dataset -> dataset.compact(CompactionOptions.builder().build()));
        cleanUp();
    }

    /** Erases every version but the latest and the tagged ones. */
    public void cleanUp() {
        with(
                dataset ->
                        dataset.cleanupWithPolicy(
                                CleanupPolicy.builder()
                                        .withBeforeVersion(dataset.version())
                                        .withErrorIfTaggedOldVersions(false)
                                        .build()));
    }

    @Override
    public void restore(long version) {
        change(
                dataset -> {
                    try (Dataset old = dataset.checkoutVersion(version)) {
                        old.restore();
                    }
                });
    }

    @Override
    public void drop() {
        Dataset.drop(uri(), storage);
    }
}
