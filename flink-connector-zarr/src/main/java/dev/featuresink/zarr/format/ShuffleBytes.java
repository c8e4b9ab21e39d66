package dev.featuresink.zarr.format;

/** numcodecs' shuffle: all first bytes, then all second bytes, and so on. */
record ShuffleBytes(int elementSize) implements BytesCodec {
    @Override
    public byte[] decode(byte[] encoded, int limit) {
        if (elementSize <= 1) {
            return encoded;
        }
        byte[] decoded = encoded.clone();
        int count = encoded.length / elementSize;
        for (int part = 0; part < elementSize; part++) {
            for (int i = 0; i < count; i++) {
                decoded[i * elementSize + part] = encoded[part * count + i];
            }
        }
        return decoded;
    }
}
