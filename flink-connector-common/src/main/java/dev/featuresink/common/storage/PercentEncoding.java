package dev.featuresink.common.storage;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import org.apache.flink.annotation.Internal;

/** The escapes in file URLs, and in the keys that Lance gives its objects. */
@Internal
public final class PercentEncoding {
    private PercentEncoding() {}

    /** Lance parses a path as a URL, and keeps the URL's percent-encoding in its objects' keys. */
    static String asLanceStores(String prefix) {
        StringBuilder stored = new StringBuilder();
        for (byte unit : prefix.getBytes(StandardCharsets.UTF_8)) {
            boolean encoded = unit < 0 || " \"<>`{}".indexOf(unit) >= 0;
            stored.append(encoded ? "%%%02X".formatted(unit) : Character.toString(unit));
        }
        return stored.toString();
    }

    /** A plus, and a percent sign that begins no escape, stay as they are. */
    public static String decode(String text) {
        return URLDecoder.decode(
                text.replace("+", "%2B").replaceAll("%(?!\\p{XDigit}{2})", "%25"),
                StandardCharsets.UTF_8);
    }
}
