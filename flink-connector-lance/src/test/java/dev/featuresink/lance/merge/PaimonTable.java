package dev.featuresink.lance.merge;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.schema.FileSystemSchemaManager;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowKind;

/** A real Paimon table of BIGINT columns, the first of which is the key. */
final class PaimonTable implements AutoCloseable {
    private final FileStoreTable table;
    private final StreamTableWrite write;
    private final StreamTableCommit commit;
    private long commits;

    /** Each option is given as "name=value". */
    PaimonTable(Path directory, List<String> columns, String... options) throws Exception {
        Schema.Builder schema =
                Schema.newBuilder()
                        .primaryKey(columns.get(0))
                        .option("bucket", "1")
                        .option("file.format", "avro")
                        .option("write-buffer-spillable", "false");
        columns.forEach(column -> schema.column(column, DataTypes.BIGINT()));
        Stream.of(options)
                .map(option -> option.split("="))
                .forEach(option -> schema.option(option[0], option[1]));
        org.apache.paimon.fs.Path path = new org.apache.paimon.fs.Path(directory.toString());
        table =
                FileStoreTableFactory.create(
                        LocalFileIO.create(),
                        path,
                        new FileSystemSchemaManager(LocalFileIO.create(), path)
                                .createTable(schema.build()));
        write =
                table.newWrite("test")
                        .withIOManager(
                                IOManager.create(directory.resolveSibling("spill").toString()));
        commit = table.newCommit("test");
    }

    void write(byte kind, Object... values) throws Exception {
        write.write(GenericRow.ofKind(RowKind.fromByteValue(kind), values), 0);
    }

    /** Commits, and merges all files into one row for each key. */
    void commitAndCompact() throws Exception {
        write.compact(BinaryRow.EMPTY_ROW, 0, true);
        commit.commit(++commits, write.prepareCommit(true, commits));
    }

    /** Each like "[1, null]". */
    List<String> rows() throws Exception {
        List<String> rows = new ArrayList<>();
        ReadBuilder read = table.newReadBuilder();
        try (RecordReader<InternalRow> reader =
                read.newRead().createReader(read.newScan().plan())) {
            reader.forEachRemaining(
                    row ->
                            rows.add(
                                    IntStream.range(0, row.getFieldCount())
                                            .mapToObj(i -> row.isNullAt(i) ? null : row.getLong(i))
                                            .toList()
                                            .toString()));
        }
        return rows;
    }

    @Override
    public void close() throws Exception {
        try (commit) {
            write.close();
        }
    }
}
