package dev.featuresink.lance.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;

/** Turns JSON text into {@link Jsonb}, byte for byte as Lance does. */
@Internal
public final class JsonbEncoder {
    /** Lance's readers recurse, on small stacks. */
    private static final int MAX_DEPTH = 128;

    private static final byte[] NO_BYTES = {};
    private static final JsonFactory PARSERS =
            JsonFactory.builder()
                    .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                    .streamReadConstraints(
                            StreamReadConstraints.builder()
                                    .maxStringLength(Integer.MAX_VALUE)
                                    .maxNameLength(Integer.MAX_VALUE)
                                    .build())
                    .build();

    /** Text that is no JSON, or that would not read back with the same meaning. */
    @Internal
    public static final class UnstorableException extends Exception {
        private static final long serialVersionUID = 1L;

        /** The message completes "a row has". */
        UnstorableException(String found) {
            super(found);
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Members are never compared.
    private record Member(int kind, byte[] bytes) {}

    private JsonbEncoder() {}

    public static byte[] encode(String text) throws UnstorableException {
        try (JsonParser parser = PARSERS.createParser(text)) {
            if (parser.nextToken() == null) {
                throw new UnstorableException("a string without a JSON value");
            }
            Member root = member(parser, 0);
            if (parser.nextToken() != null) {
                throw new UnstorableException("more text after its JSON value");
            }
            return root.kind() == Jsonb.CONTAINER
                    ? root.bytes()
                    : container(Jsonb.SCALAR, List.of(root)).bytes();
        } catch (JsonProcessingException e) {
            throw new UnstorableException("text that is not JSON (" + e.getOriginalMessage() + ")");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The value that begins at the parser's token. */
    private static Member member(JsonParser parser, int depth)
            throws IOException, UnstorableException {
        if (parser.currentToken().isStructStart() && depth == MAX_DEPTH) {
            throw new UnstorableException(
                    "a value that is nested more than " + MAX_DEPTH + " levels deep");
        }
        return switch (parser.currentToken()) {
            case START_OBJECT -> object(parser, depth + 1);
            case START_ARRAY -> array(parser, depth + 1);
            case VALUE_STRING -> new Member(Jsonb.STRING, utf8(parser.getText()));
            case VALUE_NUMBER_INT -> new Member(Jsonb.NUMBER, integer(parser));
            case VALUE_NUMBER_FLOAT -> new Member(Jsonb.NUMBER, fraction(parser));
            case VALUE_TRUE -> new Member(Jsonb.TRUE, NO_BYTES);
            case VALUE_FALSE -> new Member(Jsonb.FALSE, NO_BYTES);
            case VALUE_NULL -> new Member(Jsonb.NULL, NO_BYTES);
            default -> throw new IllegalStateException("No value at " + parser.currentToken());
        };
    }

    private static Member array(JsonParser parser, int depth)
            throws IOException, UnstorableException {
        List<Member> elements = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
            elements.add(member(parser, depth));
        }
        return container(Jsonb.ARRAY | elements.size(), elements);
    }

    private static Member object(JsonParser parser, int depth)
            throws IOException, UnstorableException {
        SortedMap<byte[], Member> values = new TreeMap<>(Arrays::compareUnsigned);
        while (parser.nextToken() != JsonToken.END_OBJECT) {
            String key = parser.currentName();
            parser.nextToken();
            if (values.put(utf8(key), member(parser, depth)) != null) {
                throw new UnstorableException(
                        "an object with the key '%.100s' twice, of which Lance keeps one"
                                .formatted(key));
            }
        }
        List<Member> members = new ArrayList<>();
        values.keySet().forEach(key -> members.add(new Member(Jsonb.STRING, key)));
        members.addAll(values.values());
        return container(Jsonb.OBJECT | values.size(), members);
    }

    private static Member container(int header, List<Member> members) throws UnstorableException {
        long size = Integer.BYTES;
        for (Member member : members) {
            size += Integer.BYTES + (long) member.bytes().length;
        }
        if (size > Jsonb.LENGTH_MASK) {
            throw new UnstorableException("a value of more than 256 MB");
        }
        ByteBuffer bytes = ByteBuffer.allocate((int) size).putInt(header);
        members.forEach(member -> bytes.putInt(member.kind() | member.bytes().length));
        members.forEach(member -> bytes.put(member.bytes()));
        return new Member(Jsonb.CONTAINER, bytes.array());
    }

    private static byte[] utf8(String text) throws UnstorableException {
        for (int i = 0; i < text.length(); i++) {
            if (Character.isSurrogate(text.charAt(i))) {
                if (!Character.isSupplementaryCodePoint(text.codePointAt(i))) {
                    throw new UnstorableException("a string with half a surrogate pair");
                }
                i++;
            }
        }
        return text.getBytes(UTF_8);
    }

    private static byte[] integer(JsonParser parser) throws IOException, UnstorableException {
        BigInteger value = parser.getBigIntegerValue();
        if (value.signum() == 0) {
            return new byte[] {Jsonb.ZERO};
        }
        int bits = value.bitLength() + (value.signum() < 0 ? 1 : 0);
        if (bits > Long.SIZE) {
            throw new UnstorableException(
                    "the integer " + value + ", which Lance would round, as it has over 64 bits");
        }
        int width = Byte.BYTES;
        while (width * Byte.SIZE < bits) {
            width *= 2;
        }
        byte[] bytes = new byte[1 + width];
        bytes[0] = value.signum() < 0 ? Jsonb.SIGNED : Jsonb.UNSIGNED;
        for (int i = 0; i < width; i++) {
            bytes[width - i] = (byte) (value.longValue() >> (i * Byte.SIZE));
        }
        return bytes;
    }

    private static byte[] fraction(JsonParser parser) throws IOException, UnstorableException {
        double value = parser.getDoubleValue();
        if (!Double.isFinite(value)) {
            throw new UnstorableException(
                    "the number " + parser.getText() + ", which is too large for a double");
        }
        return ByteBuffer.allocate(1 + Double.BYTES).put(Jsonb.DOUBLE).putDouble(value).array();
    }
}
