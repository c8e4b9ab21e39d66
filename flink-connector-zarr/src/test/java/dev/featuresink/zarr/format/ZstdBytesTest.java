package dev.featuresink.zarr.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class ZstdBytesTest {
    private final ZstdBytes zstd = ZstdBytes.of(JsonNodeFactory.instance.objectNode());

    @Test
    void everyFrameOfAChunkIsDecoded() {
        byte[] first = zstd.encode(new byte[] {1, 2, 3});
        byte[] second = zstd.encode(new byte[] {4, 5});
        byte[] both =
                ByteBuffer.allocate(first.length + second.length).put(first).put(second).array();

        assertThat(zstd.decode(first, 5)).containsExactly(1, 2, 3);
        assertThat(zstd.decode(both, 5)).containsExactly(1, 2, 3, 4, 5);
        assertThatThrownBy(() -> zstd.decode(both, 4)).hasMessageContaining("limit of 4 bytes");
        assertThatThrownBy(() -> zstd.decode(Arrays.copyOf(first, first.length - 1), 5))
                .hasMessageContaining("not valid zstd");
    }
}
