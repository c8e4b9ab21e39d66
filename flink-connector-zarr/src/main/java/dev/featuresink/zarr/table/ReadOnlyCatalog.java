package dev.featuresink.zarr.table;

import dev.featuresink.common.table.DirectoryCatalog;
import java.util.List;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.ObjectPath;

/** A catalog of one database, which can't be changed. */
abstract class ReadOnlyCatalog extends DirectoryCatalog {
    ReadOnlyCatalog(String name) {
        super(name);
    }

    @Override
    public List<String> listDatabases() {
        return List.of(getDefaultDatabase());
    }

    @Override
    public boolean databaseExists(String name) {
        return name.equals(getDefaultDatabase());
    }

    @Override
    public void createDatabase(String name, CatalogDatabase database, boolean quiet) {
        throw unsupported("changes");
    }

    @Override
    public void dropDatabase(String name, boolean quiet, boolean cascade) {
        throw unsupported("changes");
    }

    @Override
    public void createTable(ObjectPath path, CatalogBaseTable table, boolean quiet) {
        throw unsupported("changes");
    }

    @Override
    public void alterTable(ObjectPath path, CatalogBaseTable table, boolean quiet) {
        throw unsupported("changes");
    }

    @Override
    public void dropTable(ObjectPath path, boolean quiet) {
        throw unsupported("changes");
    }
}
