package dev.featuresink.zarr.format;

import java.util.Arrays;
import java.util.zip.CRC32C;

/** A CRC-32C after the bytes. */
record Crc32cBytes() implements BytesCodec {
    @Override
    public byte[] decode(byte[] encoded, int limit) {
        int length = encoded.length - 4;
        if (BytesCodec.littleEndian(encoded, 4).getInt(length) != checksum(encoded, length)) {
            throw new FormatException("its crc32c checksum doesn't match");
        }
        return Arrays.copyOf(encoded, length);
    }

    @Override
    public byte[] encode(byte[] decoded) {
        byte[] encoded = Arrays.copyOf(decoded, decoded.length + 4);
        BytesCodec.littleEndian(encoded, 4)
                .putInt(decoded.length, checksum(decoded, decoded.length));
        return encoded;
    }

    private static int checksum(byte[] bytes, int length) {
        CRC32C checksum = new CRC32C();
        checksum.update(bytes, 0, length);
        return (int) checksum.getValue();
    }

    @Override
    public boolean encodes() {
        return true;
    }
}
