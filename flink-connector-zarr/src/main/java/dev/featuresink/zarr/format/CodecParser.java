package dev.featuresink.zarr.format;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/** Builds the codec chain that an array's metadata describes. */
final class CodecParser {
    private final ArrayMetadata array;

    private CodecParser(ArrayMetadata array) {
        this.array = array;
    }

    static FormatException unknown(String codec) {
        return new FormatException("its codec '%s' is not supported".formatted(codec));
    }

    static CodecChain parse(ArrayMetadata array) {
        CodecParser parser = new CodecParser(array);
        return array.format() == 3
                ? parser.chain(array.json().path("codecs"), array.chunkShape(), array.fillValue())
                : parser.chainOfFormat2();
    }

    static List<String> names(ArrayMetadata array) {
        return array.format() == 3
                ? namesOf(array.json().path("codecs"))
                : stepsOfFormat2(array).stream().map(step -> step.path("id").asText()).toList();
    }

    private static List<String> namesOf(JsonNode codecs) {
        List<String> names = new ArrayList<>();
        for (JsonNode codec : codecs) {
            JsonNode inner = codec.at("/configuration/codecs");
            names.add(ZarrJson.nameOf(codec) + (inner.isArray() ? namesOf(inner).toString() : ""));
        }
        return names;
    }

    private static List<JsonNode> stepsOfFormat2(ArrayMetadata array) {
        List<JsonNode> steps = new ArrayList<>();
        array.json().path("filters").forEach(steps::add);
        if (array.json().hasNonNull("compressor")) {
            steps.add(array.json().get("compressor"));
        }
        return steps;
    }

    private CodecChain chainOfFormat2() {
        ElementType type = array.type();
        int[] shape = array.chunkShape();
        List<JsonNode> steps = stepsOfFormat2(array);
        RawBytes layout = new RawBytes(type, array.json().path("dtype").asText().startsWith(">"));
        ElementCodec elements = type.hasFixedSize() ? layout : new VariableLengthBytes(type);
        List<BytesCodec> bytes = new ArrayList<>();
        for (JsonNode step : steps.subList(type.hasFixedSize() ? 0 : 1, steps.size())) {
            String name = step.path("id").asText();
            if (NumberFilter.NAMES.contains(name)) {
                NumberFilter filter = NumberFilter.of(name, step, layout);
                layout = filter.encoded();
                bytes.add(filter);
            } else {
                bytes.add(bytesCodec(name, step, type));
            }
        }
        if (array.json().path("order").asText().equals("F")) {
            elements = new Transpose(shape, reversed(shape.length), elements);
        }
        return new CodecChain(array, type, shape, elements, bytes);
    }

    CodecChain chain(JsonNode codecs, int[] shape, Elements fill) {
        Iterator<JsonNode> steps = codecs.iterator();
        ElementCodec elements = elementCodec(steps, shape, fill);
        List<BytesCodec> bytes = new ArrayList<>();
        steps.forEachRemaining(
                step ->
                        bytes.add(
                                bytesCodec(nameOf(step), step.path("configuration"), fill.type())));
        return new CodecChain(array, fill.type(), shape, elements, bytes);
    }

    private static String nameOf(JsonNode step) {
        return ZarrJson.nameOf(step).replaceFirst("^numcodecs\\.", "");
    }

    /** Takes the steps up to the one that makes bytes. */
    private ElementCodec elementCodec(Iterator<JsonNode> steps, int[] shape, Elements fill) {
        if (!steps.hasNext()) {
            throw new FormatException("none of its codecs makes bytes");
        }
        JsonNode step = steps.next();
        String name = nameOf(step);
        JsonNode configuration = step.path("configuration");
        ElementType type = fill.type();
        if (name.equals("transpose")) {
            int[] order = order(configuration.path("order"), shape.length);
            return new Transpose(
                    shape, order, elementCodec(steps, Transpose.permute(shape, order), fill));
        }
        if (NumberFilter.NAMES.contains(name)) {
            NumberFilter filter = NumberFilter.of(name, configuration, new RawBytes(type, false));
            if (!filter.decoded().type().equals(type)) {
                throw unknown("%s of %s on %s".formatted(name, filter.decoded().type(), type));
            }
            ElementType stored = filter.encoded().type();
            ElementCodec next =
                    elementCodec(
                            steps,
                            shape,
                            stored.equals(type) ? fill : Elements.allocate(stored, 1));
            return (encoded, count) -> filter.undo(next.decode(encoded, count));
        }
        if (name.equals("sharding_indexed")) {
            return new Sharding(this, configuration, shape, fill);
        }
        if (name.equals("bytes") && type.hasFixedSize()) {
            return new RawBytes(type, isBigEndian(configuration.path("endian").asText("little")));
        }
        if (name.matches("vlen-(utf8|bytes)") && !type.hasFixedSize()) {
            return new VariableLengthBytes(type);
        }
        throw unknown(name);
    }

    private static boolean isBigEndian(String endian) {
        if (!endian.equals("big") && !endian.equals("little")) {
            throw new FormatException("its byte order '%s' is not valid".formatted(endian));
        }
        return endian.equals("big");
    }

    private static int[] order(JsonNode json, int rank) {
        if (json.asText().equals("F")) {
            return reversed(rank);
        }
        int[] order = IntStream.range(0, json.size()).map(i -> json.path(i).asInt(-1)).toArray();
        if (!Arrays.equals(
                Arrays.stream(order).sorted().toArray(), IntStream.range(0, rank).toArray())) {
            throw new FormatException("its transpose order %s is not valid".formatted(json));
        }
        return order;
    }

    private static int[] reversed(int rank) {
        return IntStream.range(0, rank).map(i -> rank - 1 - i).toArray();
    }

    private static BytesCodec bytesCodec(String name, JsonNode configuration, ElementType type) {
        return switch (name) {
            case "zstd" -> ZstdBytes.of(configuration);
            case "blosc" -> BloscBytes.of(configuration, type);
            case "gzip", "zlib" ->
                    new DeflateBytes(name.equals("gzip"), configuration.path("level").asInt(5));
            case "lz4" -> new Lz4Bytes();
            case "bz2" -> new Bzip2Bytes();
            case "crc32c" -> ChecksumBytes.of(name, CRC32C::new, configuration, "end");
            case "crc32" -> ChecksumBytes.of(name, CRC32::new, configuration, "start");
            case "adler32" -> ChecksumBytes.of(name, Adler32::new, configuration, "start");
            case "fletcher32" -> new ChecksumBytes(name, Fletcher32::new, false);
            case "shuffle" -> new ShuffleBytes(configuration.path("elementsize").asInt(4));
            default -> throw unknown(name);
        };
    }
}
