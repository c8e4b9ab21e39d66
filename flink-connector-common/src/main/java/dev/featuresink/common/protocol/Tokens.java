package dev.featuresink.common.protocol;

import java.nio.charset.StandardCharsets;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.UUID;
import org.apache.flink.annotation.Internal;

/** Names of 16 hex digits for runs, attempts and writers. */
@Internal
public final class Tokens {
    private static final SecureRandom RANDOM = new SecureRandom();

    private Tokens() {}

    public static String random() {
        return HexFormat.of().toHexDigits(RANDOM.nextLong());
    }

    /** The same parts give the same token in every process. */
    public static String derivedFrom(String... parts) {
        UUID hash =
                UUID.nameUUIDFromBytes(String.join("\n", parts).getBytes(StandardCharsets.UTF_8));
        return HexFormat.of()
                .toHexDigits(hash.getMostSignificantBits() ^ hash.getLeastSignificantBits());
    }
}
