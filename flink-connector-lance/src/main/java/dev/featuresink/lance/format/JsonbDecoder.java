package dev.featuresink.lance.format;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.featuresink.common.UnrecoverableException;
import java.io.IOException;
import java.io.StringWriter;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.flink.annotation.Internal;

/** Turns {@link Jsonb} into JSON text, where Lance's scanner has not done so. */
@Internal
public final class JsonbDecoder {
    private static final JsonFactory GENERATORS = new JsonFactory();

    private final byte[] bytes;
    private final ByteBuffer numbers;
    private final JsonGenerator text;

    private JsonbDecoder(byte[] bytes, JsonGenerator text) {
        this.bytes = bytes;
        this.numbers = ByteBuffer.wrap(bytes);
        this.text = text;
    }

    /** The text in UTF-8. Throws {@link UnrecoverableException} for bytes that it can't read. */
    public static byte[] decode(byte[] stored, String column, String table) {
        if (isText(stored)) {
            return stored;
        }
        StringWriter text = new StringWriter();
        try (JsonGenerator generator = GENERATORS.createGenerator(text)) {
            new JsonbDecoder(stored, generator).container(0);
        } catch (IOException | IndexOutOfBoundsException | NumberFormatException e) {
            throw new UnrecoverableException(
                    "Column '%s' of %s has a JSON value that is damaged, or in a form that the connector doesn't know. Declare it as BYTES, or leave it out."
                            .formatted(column, table),
                    e);
        }
        return text.toString().getBytes(StandardCharsets.UTF_8);
    }

    /**
     * Older writers leave JSON inside a ROW or a list as text, which never begins like a header.
     */
    private static boolean isText(byte[] stored) {
        if (stored.length < Integer.BYTES) {
            return true;
        }
        int header = ByteBuffer.wrap(stored).getInt();
        return header > 0 && header != Jsonb.SCALAR && stored[0] != Jsonb.OBJECT >> 24;
    }

    private void container(int start) throws IOException {
        int header = numbers.getInt(start);
        int count = header & Jsonb.COUNT_MASK;
        int entries = start + Integer.BYTES;
        switch (header & ~Jsonb.COUNT_MASK) {
            case Jsonb.SCALAR -> member(entries, entries + Integer.BYTES);
            case Jsonb.ARRAY -> array(entries, count);
            case Jsonb.OBJECT -> object(entries, count);
            default -> throw new IOException("Unknown header " + Integer.toHexString(header));
        }
    }

    private void array(int entries, int count) throws IOException {
        text.writeStartArray();
        int at = entries + count * Integer.BYTES;
        for (int i = 0; i < count; i++) {
            at += member(entries + i * Integer.BYTES, at);
        }
        text.writeEndArray();
    }

    private void object(int entries, int count) throws IOException {
        text.writeStartObject();
        int key = entries + 2 * count * Integer.BYTES;
        int value = key;
        for (int i = 0; i < count; i++) {
            value += lengthIn(entries + i * Integer.BYTES);
        }
        for (int i = 0; i < count; i++) {
            int keyLength = lengthIn(entries + i * Integer.BYTES);
            text.writeFieldName(string(key, keyLength));
            key += keyLength;
            value += member(entries + (count + i) * Integer.BYTES, value);
        }
        text.writeEndObject();
    }

    /** Returns the member's length. */
    private int member(int entry, int start) throws IOException {
        int length = lengthIn(entry);
        int kind = numbers.getInt(entry) & ~Jsonb.LENGTH_MASK;
        switch (kind) {
            case Jsonb.NULL -> text.writeNull();
            case Jsonb.TRUE, Jsonb.FALSE -> text.writeBoolean(kind == Jsonb.TRUE);
            case Jsonb.STRING -> text.writeString(string(start, length));
            case Jsonb.NUMBER -> number(start, length - 1);
            case Jsonb.CONTAINER -> container(start);
            default -> throw new IOException("Unknown entry " + Integer.toHexString(kind));
        }
        return length;
    }

    private void number(int start, int width) throws IOException {
        switch (bytes[start]) {
            case Jsonb.ZERO -> text.writeNumber(0);
            case Jsonb.SIGNED -> text.writeNumber(new BigInteger(bytes, start + 1, width));
            case Jsonb.UNSIGNED -> text.writeNumber(new BigInteger(1, bytes, start + 1, width));
            case Jsonb.DOUBLE -> text.writeNumber(numbers.getDouble(start + 1));
            default -> throw new IOException("Unknown kind of number " + bytes[start]);
        }
    }

    private int lengthIn(int entry) {
        return numbers.getInt(entry) & Jsonb.LENGTH_MASK;
    }

    private String string(int start, int length) {
        return new String(bytes, start, length, StandardCharsets.UTF_8);
    }
}
