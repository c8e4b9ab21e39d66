package dev.featuresink.zarr.format;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;

/** bzip2, which is only decoded. As in Python, several streams may follow each other. */
record Bzip2Bytes() implements BytesCodec {
    @Override
    public byte[] decode(byte[] encoded, int limit) {
        try {
            return BytesCodec.readAll(
                    new BZip2CompressorInputStream(new ByteArrayInputStream(encoded), true), limit);
        } catch (IOException e) {
            throw new FormatException("it is not valid bzip2", e);
        }
    }
}
