package dev.featuresink.lance.dataset;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.Directory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.compare.Range;
import org.apache.arrow.vector.compare.RangeEqualsVisitor;

/** Compares a finished data file with the rows that were written into it. */
final class ReadBack {
    private static final Pattern DECODING_FAILED = Pattern.compile("Error decoding batch|panicked");

    private ReadBack() {}

    /** Whether Lance reads a column of the file as some rows of {@code written}. */
    static boolean matches(
            TableLocation location, String file, FieldVector written, int from, int count)
            throws IOException {
        List<Boolean> batchesMatch = new ArrayList<>();
        try {
            DataFileReader.read(
                    location,
                    Directory.DATA.key(file),
                    List.of(written.getName()),
                    count,
                    read ->
                            batchesMatch.add(
                                    read.getRowCount() == count
                                            && new RangeEqualsVisitor(
                                                            written, read.getVector(0), null)
                                                    .rangeEquals(new Range(from, 0, count))));
        } catch (IOException e) {
            if (!DECODING_FAILED.matcher(String.valueOf(e.getMessage())).find()) {
                throw e;
            }
            return false;
        }
        return batchesMatch.equals(List.of(true));
    }
}
