package dev.featuresink.lance.commit.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.format.OperationKind;
import dev.featuresink.lance.format.TransactionInfo;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Version 1 of what automatic tags store, which must stay readable. */
class StoredTagsTest {
    @Test
    void dueTagsKeepTheirForm() {
        DueTags due = new DueTags("daily", List.of("2026-01-31"), 7);
        Map<String, String> stored =
                Map.of(
                        "flink.tags",
                        """
                        {"format":"lance-due-tags","formatVersion":1,"period":"daily","names":["2026-01-31"],"retainedMax":7}\
                        """);

        assertThat(due.toProperties()).isEqualTo(stored);
        assertThat(
                        DueTags.of(
                                new TransactionInfo(
                                        stored,
                                        OperationKind.APPEND,
                                        OptionalLong.empty(),
                                        Set.of())))
                .contains(due);
    }

    @Test
    void originKeepsItsForm() {
        TagOrigin origin = new TagOrigin("daily", "00000000000000aa");
        String stored =
                """
                {"format":"lance-tag-origin","formatVersion":1,"period":"daily","token":"00000000000000aa"}\
                """;

        assertThat(TagOrigin.JSON.encodeText(origin)).isEqualTo(stored);
        assertThat(TagOrigin.JSON.decode(stored, "The fixture")).isEqualTo(origin);
    }
}
