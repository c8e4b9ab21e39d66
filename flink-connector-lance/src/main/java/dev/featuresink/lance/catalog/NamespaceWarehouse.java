package dev.featuresink.lance.catalog;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.Option;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.lance.NamespaceOptions;
import dev.featuresink.lance.TableOptions;
import dev.featuresink.lance.dataset.Namespace;
import dev.featuresink.lance.dataset.NamespaceId;
import dev.featuresink.lance.dataset.TableLoader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.flink.table.catalog.ObjectPath;

/**
 * One level of a Lance namespace. Each namespace within the parent is a database. The database
 * {@code default} is the parent itself, unless one of those has that name.
 */
final class NamespaceWarehouse implements Warehouse {
    private static final long serialVersionUID = 1L;

    private static final Option<NamespaceId> PARENT =
            Option.of(
                    "parent",
                    TableOptions.TABLE_ID.type(),
                    "The namespace that holds the databases, by default the root.");
    private static final List<Option<?>> OPTIONS =
            Stream.concat(
                            NamespaceOptions.OF_CATALOG.all().stream(),
                            Stream.of(PARENT, CommonOptions.STORAGE))
                    .toList();

    private final Namespace namespace;
    private final NamespaceId parent;
    private final Map<String, String> tableOptions;

    NamespaceWarehouse(Map<String, String> catalogOptions) {
        OptionValues options = OptionValues.ofTable(OPTIONS, catalogOptions);
        namespace = NamespaceOptions.OF_CATALOG.namespace(options);
        parent = options.find(PARENT).orElse(NamespaceId.ROOT);
        tableOptions = NamespaceOptions.forTable(options);
    }

    private NamespaceId idOf(String database) throws IOException {
        return database.equals(DEFAULT_DATABASE) && !namespace.children(parent).contains(database)
                ? parent
                : parent.child(database);
    }

    private NamespaceId idOf(ObjectPath table) throws IOException {
        return idOf(table.getDatabaseName()).child(table.getObjectName());
    }

    @Override
    public List<String> databases() throws IOException {
        return Stream.concat(Stream.of(DEFAULT_DATABASE), namespace.children(parent).stream())
                .filter(NamespaceId::isAllowed)
                .distinct()
                .sorted()
                .toList();
    }

    @Override
    public void createDatabase(String name) throws IOException {
        namespace.createChild(parent.child(name));
    }

    @Override
    public void dropDatabase(String name) throws IOException {
        if (name.equals(DEFAULT_DATABASE)) {
            throw new IllegalArgumentException("The database 'default' can't be dropped.");
        }
        NamespaceId id = parent.child(name);
        List<String> inner = namespace.children(id);
        if (!inner.isEmpty()) {
            throw new IllegalArgumentException(
                    "The database '%s' holds the namespaces %s, which this catalog doesn't show. Drop them first, in a catalog with 'parent' = '%s'."
                            .formatted(name, inner, id));
        }
        for (NamespaceId table : namespace.tables(id, true).stream().map(id::child).toList()) {
            namespace.dropTable(table);
        }
        namespace.dropChild(id);
    }

    @Override
    public List<String> tables(String database) throws IOException {
        return namespace.tables(idOf(database), false).stream()
                .filter(NamespaceId::isAllowed)
                .toList();
    }

    @Override
    public void checkName(ObjectPath table) {
        parent.child(table.getDatabaseName()).child(table.getObjectName());
    }

    @Override
    public boolean exists(ObjectPath table) throws IOException {
        if (!NamespaceId.isAllowed(table.getDatabaseName())
                || !NamespaceId.isAllowed(table.getObjectName())) {
            return false;
        }
        Optional<TableLoader> found = namespace.find(idOf(table));
        return found.isPresent() && new TableDirectory(found.get()).exists();
    }

    @Override
    public TableDirectory table(ObjectPath table) {
        try {
            return new TableDirectory(namespace.locate(idOf(table)));
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    @Override
    public TableDirectory reserve(ObjectPath table) throws IOException {
        return new TableDirectory(namespace.locateOrDeclare(idOf(table)));
    }

    @Override
    public Map<String, String> optionsOf(ObjectPath table) throws IOException {
        Map<String, String> options = new TreeMap<>(tableOptions);
        options.put(TableOptions.TABLE_ID.key(), idOf(table).toString());
        return options;
    }

    @Override
    public void drop(ObjectPath table) throws IOException {
        namespace.dropTable(idOf(table));
    }

    @Override
    public void rename(ObjectPath table, String name) throws IOException {
        namespace.renameTable(idOf(table), name);
    }
}
