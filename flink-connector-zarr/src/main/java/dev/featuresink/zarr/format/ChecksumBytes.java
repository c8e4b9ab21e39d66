package dev.featuresink.zarr.format;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Arrays;
import java.util.function.Supplier;
import java.util.zip.Checksum;

/** A little-endian checksum of 32 bits, before or after the bytes. */
record ChecksumBytes(String name, Supplier<Checksum> algorithm, boolean atStart)
        implements BytesCodec {

    /** {@code usualLocation} is "start" or "end", and applies if the configuration has none. */
    static ChecksumBytes of(
            String name,
            Supplier<Checksum> algorithm,
            JsonNode configuration,
            String usualLocation) {
        String location = configuration.path("location").asText(usualLocation);
        if (!location.equals("start") && !location.equals("end")) {
            throw CodecParser.unknown("%s at the location %s".formatted(name, location));
        }
        return new ChecksumBytes(name, algorithm, location.equals("start"));
    }

    @Override
    public byte[] decode(byte[] encoded, int limit) {
        int length = encoded.length - Integer.BYTES;
        int stored = BytesCodec.littleEndian(encoded, Integer.BYTES).getInt(atStart ? 0 : length);
        int from = atStart ? Integer.BYTES : 0;
        byte[] decoded = Arrays.copyOfRange(encoded, from, from + length);
        if (stored != checksum(decoded)) {
            throw new FormatException("its %s checksum doesn't match".formatted(name));
        }
        return decoded;
    }

    @Override
    public byte[] encode(byte[] decoded) {
        byte[] encoded = new byte[decoded.length + Integer.BYTES];
        BytesCodec.littleEndian(encoded, Integer.BYTES)
                .put(atStart ? Integer.BYTES : 0, decoded)
                .putInt(atStart ? 0 : decoded.length, checksum(decoded));
        return encoded;
    }

    private int checksum(byte[] bytes) {
        Checksum checksum = algorithm.get();
        checksum.update(bytes);
        return (int) checksum.getValue();
    }

    @Override
    public boolean encodes() {
        return true;
    }
}
