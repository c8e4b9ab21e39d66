package dev.featuresink.zarr.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.CodecChain;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.format.ZarrJson;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Where a test's store is, as options. */
public record Place(Map<String, String> options) implements Serializable {
    public static Place onDisk(Path store) {
        return new Place(Map.of("path", store.toString()));
    }

    public static Place on(MinioServer minio, String key) {
        Map<String, String> options = new HashMap<>(Map.of("path", minio.path(key)));
        minio.storageOptions().forEach((name, value) -> options.put("storage." + name, value));
        return new Place(options);
    }

    /** With more options, each as "key=value". */
    public Place with(String... more) {
        Map<String, String> all = new HashMap<>(options);
        for (String option : more) {
            String[] parts = option.split("=", 2);
            all.put(parts[0], parts[1]);
        }
        return new Place(all);
    }

    public ObjectStore open() throws IOException {
        Map<String, String> storage = new HashMap<>();
        options.forEach(
                (key, value) -> {
                    if (key.startsWith("storage.")) {
                        storage.put(key.substring("storage.".length()), value);
                    }
                });
        return TableLocation.of(options.get("path"), storage).spelledAsTyped().openStore();
    }

    /** The files directly in a directory of the store. */
    public List<String> files(String directory) {
        try (ObjectStore store = open()) {
            return store.list(directory, "");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** An array as a reader of the consolidated metadata sees it; empty if there is no store. */
    public List<String> read(String array) {
        try (ObjectStore store = open()) {
            return read(store, array);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Elements in C order, as text, and "-" where masked. Unlike readers, it minds a missing chunk.
     */
    public static List<String> read(ObjectStore store, String name) throws IOException {
        Optional<byte[]> root = store.read("zarr.json");
        if (root.isEmpty()) {
            return List.of();
        }
        JsonNode arrays = ZarrJson.parse(root.get(), "root").at("/consolidated_metadata/metadata");
        List<String> values = new ArrayList<>(read(store, arrays, name));
        JsonNode mask = arrays.path(name).at("/attributes/null_mask");
        List<String> masked = mask.isTextual() ? read(store, arrays, mask.asText()) : List.of();
        assertThat(masked.size()).isIn(0, values.size());
        IntStream.range(0, masked.size())
                .filter(i -> masked.get(i).equals("1"))
                .forEach(i -> values.set(i, "-"));
        return values;
    }

    private static List<String> read(ObjectStore store, JsonNode arrays, String name)
            throws IOException {
        ArrayMetadata array = new ArrayMetadata("the store", name, (ObjectNode) arrays.get(name));
        long[] position = new long[array.shape().length];
        long count = LongStream.of(array.shape()).reduce(1, Math::multiplyExact);
        List<String> values = new ArrayList<>();
        for (CodecChain codecs = array.codecs(); values.size() < count; position[0]++) {
            String key = array.chunkKey(position);
            Elements chunk =
                    codecs.decode(
                            store.read(key)
                                    .orElseThrow(
                                            () ->
                                                    new AssertionError(
                                                            "A visible chunk is missing: " + key)),
                            key);
            for (int i = 0; i < chunk.count() && values.size() < count; i++) {
                values.add(
                        chunk.type().isText()
                                ? new String(chunk.getBytes(i), StandardCharsets.UTF_8)
                                : Long.toString(chunk.getLong(i)));
            }
        }
        return values;
    }
}
