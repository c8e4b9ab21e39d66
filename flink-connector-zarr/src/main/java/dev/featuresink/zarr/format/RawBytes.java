package dev.featuresink.zarr.format;

/** Elements of a fixed size, one after the other. */
record RawBytes(ElementType type, boolean bigEndian) implements ElementCodec {
    static RawBytes fromNumpy(String dtype) {
        return new RawBytes(ElementType.fromNumpy(dtype), dtype.startsWith(">"));
    }

    @Override
    public Elements decode(byte[] encoded, int count) {
        long expected = (long) count * type.size();
        if (encoded.length != expected) {
            throw new FormatException(
                    "it decodes to %d bytes instead of %d".formatted(encoded.length, expected));
        }
        return Elements.wrap(type, bigEndian ? swapped(encoded) : encoded);
    }

    @Override
    public byte[] encode(Elements elements) {
        return bigEndian ? swapped(elements.bytes()) : elements.bytes();
    }

    private byte[] swapped(byte[] bytes) {
        int last = type.wordSize() - 1;
        byte[] swapped = new byte[bytes.length];
        for (int i = 0; i < bytes.length; i++) {
            // A word's size is a power of two.
            swapped[i] = bytes[i ^ last];
        }
        return swapped;
    }

    @Override
    public boolean encodes() {
        return true;
    }
}
