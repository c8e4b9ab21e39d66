package dev.featuresink.common.options;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.util.TimeUtils;

/**
 * The values that an option takes.
 *
 * @param description the allowed values, worded to follow "must be" in an error
 * @param parser gives nothing, or throws an {@link IllegalArgumentException}, for any other text
 * @param <T> the type of a parsed value
 */
@Internal
public record ValueType<T>(String description, Function<String, Optional<T>> parser) {
    public static final ValueType<String> TEXT = new ValueType<>("text", Optional::of);
    public static final ValueType<Boolean> FLAG = oneOf(List.of(true, false));

    public static final ValueType<Duration> TIME =
            new ValueType<>(
                    "a time, 1 ms or more",
                    text ->
                            Optional.of(TimeUtils.parseDuration(text))
                                    .filter(time -> time.toMillis() > 0));

    public static final ValueType<List<String>> NAMES =
            new ValueType<>(
                    "different names, with commas between them",
                    text ->
                            Optional.of(List.of(text.strip().split("\\s*,\\s*", -1)))
                                    .filter(names -> !names.contains(""))
                                    .filter(names -> Set.copyOf(names).size() == names.size()));

    public static final ValueType<List<Integer>> LENGTHS =
            new ValueType<>(
                    "whole numbers from 1, with commas between them",
                    text ->
                            Optional.of(Arrays.asList(text.strip().split("\\s*,\\s*", -1)))
                                    .filter(
                                            all ->
                                                    all.stream()
                                                            .allMatch(
                                                                    one ->
                                                                            one.matches(
                                                                                    "[1-9]\\d{0,8}")))
                                    .map(all -> all.stream().map(Integer::valueOf).toList()));

    /** One of some values, each spelt as it prints, in any case. */
    public static <T> ValueType<T> oneOf(List<T> values) {
        List<String> names =
                values.stream().map(value -> value.toString().toLowerCase(Locale.ROOT)).toList();
        int last = names.size() - 1;
        String description =
                last == 0
                        ? names.get(0)
                        : String.join(", ", names.subList(0, last)) + " or " + names.get(last);
        return new ValueType<>(
                description,
                text ->
                        values.stream()
                                .filter(value -> value.toString().equalsIgnoreCase(text.strip()))
                                .findFirst());
    }

    public static ValueType<Integer> intFrom(int least) {
        return wholeNumber(least, Integer::valueOf);
    }

    public static ValueType<Long> longFrom(long least) {
        return wholeNumber(least, Long::valueOf);
    }

    private static <N extends Number> ValueType<N> wholeNumber(
            long least, Function<String, N> parser) {
        return new ValueType<>(
                "a whole number, " + least + " or more",
                text ->
                        Optional.of(parser.apply(text.strip()))
                                .filter(number -> number.longValue() >= least));
    }

    /** A size in Flink's notation, such as {@code 64 mb}. */
    public static ValueType<MemorySize> sizeFrom(MemorySize least) {
        return new ValueType<>(
                "a size, " + least + " or more",
                text ->
                        Optional.of(MemorySize.parse(text))
                                .filter(size -> size.compareTo(least) >= 0));
    }

    /** A type that accepts the same texts, and converts each parsed value. */
    public <U> ValueType<U> map(Function<T, U> meaning) {
        return new ValueType<>(description, text -> parser.apply(text).map(meaning));
    }

    /** Throws {@link IllegalArgumentException} for a text that is none of its values. */
    public T parse(String key, String text) {
        String complaint = "Option '%s' must be %s, but is '%s'.".formatted(key, description, text);
        Optional<T> value;
        try {
            value = parser.apply(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(complaint, e);
        }
        return value.orElseThrow(() -> new IllegalArgumentException(complaint));
    }
}
