package dev.featuresink.common.rows;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Random;
import org.junit.jupiter.api.Test;

class Utf8Test {
    @Test
    void textIsValidExactlyWhenTheJdkSaysSo() {
        byte[] edges =
                HexFormat.of().parseHex("41414141007f808f909fa0bfc0c1c2dfe0e1edeff0f1f4f5ff");
        Random random = new Random(1);
        for (int i = 0; i < 300_000; i++) {
            byte[] bytes = "a".repeat(random.nextInt(1, 20)).getBytes(StandardCharsets.UTF_8);
            int from = random.nextInt(bytes.length);
            for (int at = from; at < Math.min(bytes.length, from + 4); at++) {
                bytes[at] = edges[random.nextInt(edges.length)];
            }
            boolean valid =
                    Arrays.equals(
                            bytes,
                            new String(bytes, StandardCharsets.UTF_8)
                                    .getBytes(StandardCharsets.UTF_8));
            if (valid != (Utf8.firstInvalid(ByteBuffer.wrap(bytes), 0, bytes.length) < 0)) {
                throw new AssertionError(HexFormat.of().formatHex(bytes) + " is valid: " + valid);
            }
        }
    }
}
