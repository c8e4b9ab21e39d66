package dev.featuresink.examples.sql;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SqlRunnerTest {
    @Test
    void splitsOnlyAtSemicolonsOutsideQuotesAndComments() {
        String script =
                """
                -- it's first; really
                SELECT ';', 'it''s;' AS `a;b`; /* ; */ ;
                SELECT 2 -- two;
                ;
                -- the end
                """;
        assertThat(SqlRunner.statements(script))
                .containsExactly("SELECT ';', 'it''s;' AS `a;b`", "SELECT 2 -- two;");
    }
}
