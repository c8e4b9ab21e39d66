package dev.featuresink.lance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.options.Option;
import dev.featuresink.lance.table.LanceTableFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class OptionsDocTest {
    private static String page() throws IOException {
        return Files.readString(Path.of(System.getProperty("project.root"), "docs", "options.md"));
    }

    static Stream<List<Option<?>>> tables() {
        return Stream.of(
                LanceOptions.WRITING,
                TableOptions.NAMESPACE,
                MergeOptions.ALL,
                MaintenanceOptions.ALL,
                TagOptions.ALL,
                LanceSourceOptions.OWN);
    }

    @ParameterizedTest
    @MethodSource("tables")
    void theManualsTableEqualsTheDeclarations(List<Option<?>> options) throws IOException {
        String table =
                options.stream()
                        .map(OptionsDocTest::line)
                        .collect(
                                Collectors.joining(
                                        "",
                                        "| option | default | values | meaning |\n"
                                                + "|---|---|---|---|\n",
                                        "\n"));
        assertThat(page()).contains(table);
    }

    private static String line(Option<?> option) {
        String fallbacks =
                option.spellings().stream()
                        .skip(1)
                        .map(
                                other ->
                                        " Fallback: `%s`%s."
                                                .formatted(
                                                        other.key(),
                                                        other.type().equals(option.type())
                                                                ? ""
                                                                : " = "
                                                                        + other.type()
                                                                                .description()))
                        .collect(Collectors.joining());
        return "| `%s` | %s | %s | %s%s |\n"
                .formatted(
                        option.key(),
                        option.defaultValue() == null ? "" : "`" + option.defaultValue() + "`",
                        option.type().description(),
                        option.description(),
                        fallbacks);
    }

    @Test
    void theManualNamesEverySetterOfAnOption() throws IOException {
        List<String> setters =
                Stream.of(LanceSinkBuilder.class, LanceSourceBuilder.class)
                        .flatMap(builder -> Stream.of(builder.getMethods()))
                        .map(method -> method.getName())
                        .filter(
                                name ->
                                        name.startsWith("set")
                                                && !name.matches(
                                                        "setSchema|setOptions?|setWrittenColumns"))
                        .map(name -> "`" + name + "`")
                        .toList();
        assertThat(page()).contains(setters);
    }

    @Test
    void theSqlFactoryListsEveryOption() {
        LanceTableFactory factory = new LanceTableFactory();
        assertThat(factory.requiredOptions()).extracting(ConfigOption::key).containsExactly("path");
        assertThat(factory.optionalOptions())
                .hasSize(LanceTableFactory.OPTIONS.size() - 1)
                .anyMatch(
                        option ->
                                option.key().equals("write.mode")
                                        && option.defaultValue().equals("append"));
    }
}
