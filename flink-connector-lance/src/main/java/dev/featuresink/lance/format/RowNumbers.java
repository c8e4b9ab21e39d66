package dev.featuresink.lance.format;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/** A number for each row of a fragment, as a manifest has it: the rows' ids, or their versions. */
final class RowNumbers {
    /** What Lance gives for a fragment from before it tracked versions. */
    private static final long UNKNOWN_VERSION = 1;

    private final List<Part> parts;

    /** The position of each part's first row. */
    private final int[] starts;

    private record Part(int size, IntToLongFunction values) {}

    private RowNumbers(List<Part> all, long rows) throws IOException {
        parts = all.stream().filter(part -> part.size() > 0).toList();
        starts = new int[parts.size()];
        long next = 0;
        for (int i = 0; i < starts.length; i++) {
            starts[i] = (int) next;
            next += parts.get(i).size();
        }
        if (next != rows) {
            throw new IOException("it has %d of them for %d rows".formatted(next, rows));
        }
    }

    static RowNumbers ids(ByteString stored, long rows) throws IOException {
        List<Part> parts = new ArrayList<>();
        for (LanceProtos.Segment segment : LanceProtos.RowIds.parseFrom(stored).getSegmentsList()) {
            parts.add(partOf(segment));
        }
        return new RowNumbers(parts, rows);
    }

    static RowNumbers versions(ByteString stored, long rows) throws IOException {
        if (stored.isEmpty()) {
            return new RowNumbers(List.of(new Part((int) rows, i -> UNKNOWN_VERSION)), rows);
        }
        List<Part> parts = new ArrayList<>();
        for (LanceProtos.RowVersions.Run run :
                LanceProtos.RowVersions.parseFrom(stored).getRunsList()) {
            // Lance goes by the size of a span alone.
            parts.add(new Part(partOf(run.getSpan()).size(), i -> run.getVersion()));
        }
        return new RowNumbers(parts, rows);
    }

    long at(int position) {
        int found = Arrays.binarySearch(starts, position);
        int part = found >= 0 ? found : -found - 2;
        return parts.get(part).values().applyAsLong(position - starts[part]);
    }

    private static Part partOf(LanceProtos.Segment segment) throws IOException {
        return switch (segment.getKindCase()) {
            case RANGE -> {
                long start = segment.getRange().getStart();
                yield new Part((int) (segment.getRange().getEnd() - start), i -> start + i);
            }
            case RANGE_WITH_HOLES -> withHoles(segment.getRangeWithHoles());
            case RANGE_WITH_BITMAP -> {
                LanceProtos.Segment.RangeWithBitmap range = segment.getRangeWithBitmap();
                yield present(
                        range.getStart(),
                        BitSet.valueOf(range.getBitmap().asReadOnlyByteBuffer())
                                .get(0, Math.toIntExact(range.getEnd() - range.getStart())));
            }
            case SORTED_ARRAY -> array(segment.getSortedArray());
            case ARRAY -> array(segment.getArray());
            case KIND_NOT_SET -> throw unknownEncoding();
        };
    }

    private static Part withHoles(LanceProtos.Segment.RangeWithHoles range) throws IOException {
        BitSet present = new BitSet();
        present.set(0, Math.toIntExact(range.getEnd() - range.getStart()));
        Part holes = array(range.getHoles());
        IntStream.range(0, holes.size())
                .forEach(
                        i ->
                                present.clear(
                                        (int) (holes.values().applyAsLong(i) - range.getStart())));
        return present(range.getStart(), present);
    }

    private static Part present(long start, BitSet offsets) {
        int[] all = offsets.stream().toArray();
        return new Part(all.length, i -> start + all[i]);
    }

    private static Part array(LanceProtos.Numbers numbers) throws IOException {
        return switch (numbers.getWidthCase()) {
            case U16 -> array(numbers.getU16(), Short.BYTES);
            case U32 -> array(numbers.getU32(), Integer.BYTES);
            case U64 -> array(numbers.getU64(), Long.BYTES);
            case WIDTH_NOT_SET -> throw unknownEncoding();
        };
    }

    private static Part array(LanceProtos.Numbers.Offsets numbers, int width) {
        ByteBuffer bytes =
                numbers.getOffsets().asReadOnlyByteBuffer().slice().order(ByteOrder.LITTLE_ENDIAN);
        return new Part(
                bytes.remaining() / width,
                i ->
                        numbers.getBase()
                                + switch (width) {
                                    case Short.BYTES ->
                                            Short.toUnsignedLong(bytes.getShort(i * width));
                                    case Integer.BYTES ->
                                            Integer.toUnsignedLong(bytes.getInt(i * width));
                                    default -> bytes.getLong(i * width);
                                });
    }

    private static IOException unknownEncoding() {
        return new IOException("they are in an encoding of a newer Lance");
    }
}
