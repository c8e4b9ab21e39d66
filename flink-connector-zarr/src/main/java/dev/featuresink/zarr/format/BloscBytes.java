package dev.featuresink.zarr.format;

import com.fasterxml.jackson.databind.JsonNode;
import com.scalableminds.bloscjava.Blosc;
import dev.zarr.zarrjava.ZarrException;
import dev.zarr.zarrjava.v3.codec.core.BloscCodec;
import java.nio.ByteBuffer;
import java.util.List;

/** zarr-java's Blosc codec. Its native code trusts the header, so that is checked first. */
record BloscBytes(BloscCodec codec) implements BytesCodec {
    private static final int HEADER = 16;

    static BloscBytes of(JsonNode configuration, ElementType type) {
        String name = configuration.path("cname").asText("lz4");
        if (!List.of("lz4", "lz4hc", "blosclz", "zstd", "zlib").contains(name)) {
            throw CodecParser.unknown("blosc with " + name);
        }
        Blosc.Shuffle shuffle =
                switch (configuration.path("shuffle").asText()) {
                    case "noshuffle", "0" -> Blosc.Shuffle.NO_SHUFFLE;
                    case "bitshuffle", "2" -> Blosc.Shuffle.BIT_SHUFFLE;
                    default -> Blosc.Shuffle.BYTE_SHUFFLE;
                };
        try {
            return new BloscBytes(
                    new BloscCodec(
                            new BloscCodec.Configuration(
                                    Blosc.Compressor.fromString(name),
                                    shuffle,
                                    configuration.path("clevel").asInt(5),
                                    Math.max(1, configuration.path("typesize").asInt(type.size())),
                                    configuration.path("blocksize").asInt())));
        } catch (ZarrException e) {
            throw new FormatException("its Blosc settings are wrong", e);
        }
    }

    @Override
    public byte[] decode(byte[] encoded, int limit) {
        ByteBuffer header = BytesCodec.littleEndian(encoded, HEADER);
        if (header.getInt(12) != encoded.length) {
            throw new FormatException(
                    "it has %d bytes, but its Blosc header says %d"
                            .formatted(encoded.length, header.getInt(12)));
        }
        BytesCodec.checkSize(header.getInt(4), limit);
        try {
            return codec.decode(ByteBuffer.wrap(encoded)).array();
        } catch (ZarrException e) {
            throw new FormatException("it is not valid Blosc", e);
        } catch (LinkageError e) {
            throw noLibrary(e);
        }
    }

    @Override
    public byte[] encode(byte[] decoded) {
        try {
            return codec.encode(ByteBuffer.wrap(decoded)).array();
        } catch (ZarrException e) {
            throw new FormatException("Blosc failed", e);
        } catch (LinkageError e) {
            throw noLibrary(e);
        }
    }

    private static FormatException noLibrary(LinkageError cause) {
        return new FormatException("Blosc's native library doesn't load on this platform", cause);
    }

    @Override
    public boolean encodes() {
        return true;
    }
}
