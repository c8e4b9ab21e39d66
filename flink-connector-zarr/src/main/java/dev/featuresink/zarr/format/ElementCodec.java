package dev.featuresink.zarr.format;

/** The steps between a chunk's elements and bytes. */
interface ElementCodec {
    /** Refuses bytes that don't hold {@code count} elements. It may change its input. */
    Elements decode(byte[] encoded, int count);

    default byte[] encode(Elements elements) {
        throw CodecChain.readOnly();
    }

    /** Whether {@link #encode} works. */
    default boolean encodes() {
        return false;
    }
}
