package dev.featuresink.lance.format;

import dev.featuresink.common.protocol.PendingFile;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * The helper files of a writer whose table has a key. No version refers to them, and they are
 * deleted once their checkpoint is committed. The number in a mark is the version of that format.
 *
 * <p>A <i>key file</i> lists upserts and deletes, in order. It is a Lance file with the key's
 * columns and then {@link #DELETES}. A writer's n-th change that is no delete is the n-th row of
 * its data files.
 *
 * <p>Under a merge engine, a <i>change file</i> takes its place. That has the key's columns, the
 * job's other columns and then {@link #KIND}. A <i>source file</i> has the key's columns and then
 * {@link #SOURCE}, for each stored row that the writer has merged changes into.
 */
@Internal
public final class KeyFiles {
    /** Comes before the extension of a key file. */
    public static final String MARK = ".keys1";

    public static final String DELETES = "_flink_deletes";

    public static final String CHANGES_MARK = ".changes1";

    /** Flink's byte for the kind of a row. */
    public static final String KIND = "_flink_kind";

    public static final String SOURCES_MARK = ".sources1";

    /** The number that the writer's findings give a file, and then 32 bits of a position in it. */
    public static final String SOURCE = "_flink_source";

    /** Ends the name of the file in which a writer says which rows its changes replace. */
    public static final String FINDINGS = ".findings.json";

    private KeyFiles() {}

    public static boolean isOne(PendingFile file) {
        return file.name().endsWith(MARK + ".lance");
    }

    public static boolean isChanges(PendingFile file) {
        return file.name().endsWith(CHANGES_MARK + ".lance");
    }

    public static boolean isSources(PendingFile file) {
        return file.name().endsWith(SOURCES_MARK + ".lance");
    }

    /** A helper file counts as having no rows, as it adds none to the table. */
    public static List<PendingFile> withoutRows(List<PendingFile> files) {
        return files.stream().map(file -> new PendingFile(file.name(), 0, file.bytes())).toList();
    }

    public static boolean isFindings(PendingFile file) {
        return file.name().endsWith(FINDINGS);
    }

    /** Whether a pending file is anything but a data file. */
    public static boolean isHelper(PendingFile file) {
        return isOne(file) || isChanges(file) || isSources(file) || isFindings(file);
    }
}
