package dev.featuresink.lance.dataset;

import dev.featuresink.common.storage.SecretReferences;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.io.Serializable;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;

/** Where a Lance namespace is. It prints without its secrets. */
@Internal
public sealed interface NamespaceAddress extends Serializable {
    /** The properties of Lance's client. They hold secrets, so they must not be logged or kept. */
    Map<String, String> resolveProperties() throws IOException;

    /** A namespace that Lance keeps in a directory, without a server. */
    @Internal
    record InDirectory(TableLocation root) implements NamespaceAddress {
        @Override
        public Map<String, String> resolveProperties() throws IOException {
            Map<String, String> properties = new TreeMap<>(Map.of("root", root.uriForLance()));
            root.resolveOptions().forEach((key, value) -> properties.put("storage." + key, value));
            return properties;
        }

        @Override
        public String toString() {
            return root.toString();
        }
    }

    /**
     * A server of Lance's REST API.
     *
     * @param headers each value is a secret, or a reference to one
     */
    @Internal
    record OnServer(String uri, Map<String, String> headers) implements NamespaceAddress {
        public OnServer {
            if (!uri.matches("https?://[^@?#/\\s]+(/[^?#\\s]*)?")) {
                // The text is not quoted, as what is wrong with it may be a secret in it.
                throw new IllegalArgumentException(
                        "A namespace's 'uri' must be a URL such as https://host:2333/lance."
                                + " Credentials go into 'headers.*' options.");
            }
            uri = uri.replaceAll("/+$", "");
            headers = Map.copyOf(headers);
            headers.forEach(
                    (name, value) -> {
                        SecretReferences.isReference("headers." + name, value);
                        checkHeader(name, value);
                    });
        }

        /** Lance silently leaves out a header that HTTP doesn't allow. */
        private static void checkHeader(String name, String value) {
            if (!name.matches("[\\w!#$%&'*+.^`|~-]+") || !value.matches("[ -~]+")) {
                throw new IllegalArgumentException(
                        "Option 'headers.%s' must have an HTTP header's name, and one line of ASCII text as its value."
                                .formatted(name));
            }
        }

        @Override
        public Map<String, String> resolveProperties() throws IOException {
            Map<String, String> properties = new TreeMap<>(Map.of("uri", uri));
            for (Map.Entry<String, String> header : headers.entrySet()) {
                String name = header.getKey();
                String value = SecretReferences.resolve("headers." + name, header.getValue());
                checkHeader(name, value);
                properties.put(NamespaceClient.HEADER + name, value);
            }
            return properties;
        }

        @Override
        public String toString() {
            return uri;
        }
    }
}
