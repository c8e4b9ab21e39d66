package dev.featuresink.lance.catalog;

import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.catalog.ObjectPath;

/** Where a catalog keeps its databases and tables. All else is the same in every catalog. */
interface Warehouse extends Serializable {
    String DEFAULT_DATABASE = "default";

    /** In order, with the default one. */
    List<String> databases() throws IOException;

    void createDatabase(String name) throws IOException;

    /** Deletes its tables, and refuses if it holds anything else. */
    void dropDatabase(String name) throws IOException;

    /** In order. */
    List<String> tables(String database) throws IOException;

    /** Throws {@link IllegalArgumentException} for a name that no table can have. */
    void checkName(ObjectPath table);

    /** False for a name that no table can have. */
    boolean exists(ObjectPath table) throws IOException;

    /** The directory of a table that exists. */
    TableDirectory table(ObjectPath table);

    /** The directory of a table that may be yet to be made. */
    TableDirectory reserve(ObjectPath table) throws IOException;

    /** The options that lead to a table. They may hold secrets. */
    Map<String, String> optionsOf(ObjectPath table) throws IOException;

    void drop(ObjectPath table) throws IOException;

    /** Renames a table within its database in one step, or refuses. It replaces no table. */
    void rename(ObjectPath table, String name) throws IOException;
}
