package dev.featuresink.zarr.format;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.InflaterInputStream;

/** gzip, or zlib, which is only decoded. */
record DeflateBytes(boolean gzip, int level) implements BytesCodec {
    private static final int BUFFER = 1 << 14;

    @Override
    public byte[] decode(byte[] encoded, int limit) {
        InputStream input = new ByteArrayInputStream(encoded);
        try {
            return BytesCodec.readAll(
                    gzip ? new GZIPInputStream(input, BUFFER) : new InflaterInputStream(input),
                    limit);
        } catch (IOException e) {
            throw new FormatException("it is not valid " + (gzip ? "gzip" : "zlib"), e);
        }
    }

    @Override
    public byte[] encode(byte[] decoded) {
        ByteArrayOutputStream encoded = new ByteArrayOutputStream();
        try (OutputStream output = new GzipAtLevel(encoded, level)) {
            output.write(decoded);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return encoded.toByteArray();
    }

    @Override
    public boolean encodes() {
        return gzip;
    }

    private static final class GzipAtLevel extends GZIPOutputStream {
        GzipAtLevel(OutputStream output, int level) throws IOException {
            super(output, BUFFER);
            def.setLevel(level);
        }
    }
}
