package dev.featuresink.common.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.OnRewind;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Commits are written as run, attempt and sequence, with a star if they have rows: {@code Aa1*}.
 */
class DecisionTest {
    private static Committable committable(String text, @Nullable String parent) {
        List<PendingFile> files =
                text.contains("*") ? List.of(new PendingFile("file", 1, 1)) : List.of();
        return new Committable(
                "sink",
                text.substring(0, 1),
                id(text),
                parent == null ? null : id(parent),
                false,
                text.contains("!"),
                0,
                EventTime.UNKNOWN,
                List.of(new FileGroup("", files)),
                List.of(),
                "job",
                1);
    }

    private static CommitId id(String text) {
        return new CommitId(text.substring(1, 2), Long.parseLong(text.substring(2, 3)));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    # why                          | landed           | next  | parent | with fail            | with continue
                    first commit                   |                  | Aa1*  |        | COMMIT               | COMMIT
                    next in the chain              | Aa1*             | Aa2*  | Aa1    | COMMIT               | COMMIT
                    replay of the last             | Aa1* Aa2*        | Aa2*  | Aa1    | ALREADY_COMMITTED    | ALREADY_COMMITTED
                    replay after later attempts    | Aa1* Aa2* Bb1*   | Aa1*  |        | ALREADY_COMMITTED    | ALREADY_COMMITTED
                    retried batch job              | Aa1*!            | Ab1*! |        | RUN_ALREADY_FINISHED | RUN_ALREADY_FINISHED
                    same run that lost its state   | Aa1*             | Ab1*  |        | STOP                 | STOP
                    new run after empty commits    | Aa1* Ab1 Bc1     | Cd1*  | Aa1    | COMMIT               | COMMIT
                    new run after no rows at all   | Aa1 Bb1          | Cd1*  | Aa1    | COMMIT               | COMMIT
                    old run after empty commits    | Aa1* Bb1         | Aa2*  | Aa1    | STOP                 | STOP
                    older savepoint                | Aa1* Aa2*        | Bb1*  | Aa1    | STOP                 | FORCE
                    rows between empty commits     | Aa1 Bb1* Cc1     | Dd1*  | Aa1    | STOP                 | FORCE
                    parent that never landed       | Aa1*             | Bb1*  | Aa2    | STOP                 | FORCE
                    recreated table                |                  | Bb1*  | Aa1    | STOP                 | FORCE
                    """)
    void firstRowThatFitsDecides(
            String why,
            String landed,
            String next,
            String parent,
            Decision withFail,
            Decision withContinue) {
        Head head = Head.EMPTY;
        for (String commit : landed == null ? new String[0] : landed.split(" ")) {
            head = head.after(committable(commit, null), false);
        }

        assertThat(Decision.of(committable(next, parent), head, OnRewind.FAIL)).isEqualTo(withFail);
        assertThat(Decision.of(committable(next, parent), head, OnRewind.CONTINUE))
                .isEqualTo(withContinue);
    }

    @Test
    void headForgetsOldAttemptsAndThenStopsRatherThanGuesses() {
        Head head = Head.EMPTY.after(committable("Aa1*", null), false);
        for (int i = 0; i < Head.MEMORY; i++) {
            head = head.after(committable("A" + (char) ('\u4e00' + i) + "1", null), false);
        }

        assertThat(head.attempts()).hasSize(Head.MEMORY);
        assertThat(Decision.of(committable("Aa1*", null), head, OnRewind.CONTINUE))
                .isEqualTo(Decision.STOP);
        assertThat(Decision.of(committable("Bb1*", "Aa1"), head, OnRewind.FAIL))
                .isEqualTo(Decision.STOP);
    }
}
