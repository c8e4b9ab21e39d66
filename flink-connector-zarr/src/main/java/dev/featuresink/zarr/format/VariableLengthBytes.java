package dev.featuresink.zarr.format;

import java.nio.ByteBuffer;

/** vlen-utf8 and vlen-bytes: the count, then each element after its length. */
record VariableLengthBytes(ElementType type) implements ElementCodec {
    @Override
    public Elements decode(byte[] encoded, int count) {
        ByteBuffer input = BytesCodec.littleEndian(encoded, 4);
        int found = input.getInt();
        if (found != count) {
            throw new FormatException("it holds %d strings instead of %d".formatted(found, count));
        }
        Elements elements = Elements.allocate(type, count);
        for (int i = 0; i < count; i++) {
            int length = input.remaining() < 4 ? -1 : input.getInt();
            if (length < 0 || length > input.remaining()) {
                throw new FormatException("it ends inside string " + i);
            }
            byte[] text = new byte[length];
            input.get(text);
            elements.setBytes(i, text);
        }
        return elements;
    }

    @Override
    public byte[] encode(Elements elements) {
        long size = 4 + 4L * elements.count() + elements.sizeInBytes();
        byte[] encoded = new byte[BytesCodec.checkSize(size, ArrayMetadata.MAX_CHUNK_BYTES)];
        ByteBuffer output = BytesCodec.littleEndian(encoded, 4).putInt(elements.count());
        for (int i = 0; i < elements.count(); i++) {
            output.putInt(elements.getBytes(i).length).put(elements.getBytes(i));
        }
        return encoded;
    }

    @Override
    public boolean encodes() {
        return true;
    }
}
