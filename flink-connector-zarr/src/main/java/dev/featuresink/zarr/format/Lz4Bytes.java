package dev.featuresink.zarr.format;

import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;

/** numcodecs' LZ4: the decoded size, then one block. */
record Lz4Bytes() implements BytesCodec {
    @Override
    public byte[] decode(byte[] encoded, int limit) {
        int size = BytesCodec.checkSize(BytesCodec.littleEndian(encoded, 4).getInt(), limit);
        try {
            return LZ4Factory.safeInstance()
                    .safeDecompressor()
                    .decompress(encoded, 4, encoded.length - 4, size);
        } catch (LZ4Exception | IndexOutOfBoundsException e) {
            throw new FormatException("it is not valid LZ4", e);
        }
    }
}
