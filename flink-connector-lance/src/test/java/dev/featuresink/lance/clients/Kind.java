package dev.featuresink.lance.clients;

import java.util.Locale;
import java.util.function.LongPredicate;

/**
 * A kind of table in the matrix. To add one, give it a line here and in each client's script.
 *
 * <p>Each of the three has its own formula for the column {@code c}, from the column {@code n}.
 */
enum Kind {
    PLAIN(),
    JSON(
            "STRING",
            "'{\"k\":[\"é\\\"\",1.5,null,-' || CAST(n AS STRING) || '],\"n\":' || CAST(n AS STRING)"
                    + " || '}'",
            "json_get_int(c, 'n') > 120",
            n -> n > 120),
    TENSOR("ARRAY<FLOAT>", "ARRAY[n, 1, 2, -n]"),
    DICTIONARY("STRING", "'v' || CAST(n AS STRING)", "CAST(c AS STRING) = 'v1052'", n -> n == 1052),
    CATEGORIES(
            "STRING",
            "'v' || CAST(MOD(n, 100) AS STRING)",
            "CAST(c AS STRING) = 'v52'",
            n -> n % 100 == 52),
    UINT8("SMALLINT", "255 - MOD(n, 256)", "c > 127", n -> n % 256 < 128),
    UINT32("BIGINT", "4294967295 - n", "c > 4294967175", n -> n < 120),
    UINT64(
            "DECIMAL(20, 0)",
            "CAST('18446744073709551615' AS DECIMAL(20, 0)) - n",
            "c > CAST('18446744073709551495' AS BIGINT UNSIGNED)",
            n -> n < 120),
    UINT8_VECTOR("ARRAY<SMALLINT>", "ARRAY[MOD(n, 256), 255 - n / 256]"),
    BFLOAT16("ARRAY<FLOAT>", "ARRAY[CAST(MOD(n, 128) AS FLOAT), CAST(-0.5 AS FLOAT)]"),
    /** The key is in Lance's schema, and the connector's jobs don't declare it. */
    PRIMARY_KEY(),
    STABLE_ROW_IDS(),
    /**
     * The client makes a branch at the start, which must outlast the expiry of the table's
     * versions.
     */
    BRANCH(),
    /** Some values are large enough for side files. pylance 0.38 is older than this type. */
    BLOB_V2(
            "BYTES",
            "ENCODE(REPEAT('v' || CAST(n AS STRING), CASE WHEN MOD(n, 50) = 2 THEN 40000 ELSE 1"
                    + " END), 'UTF-8')");

    /** The type in Flink, as the catalog must infer it. */
    final String type;

    /** In Flink's SQL. */
    final String formula;

    /** A condition in Lance's SQL. */
    final String filter;

    /** The values of {@code n} that meet the filter, unless {@code c} is null. */
    @SuppressWarnings("ImmutableEnumChecker") // They are pure functions.
    final LongPredicate meetsFilter;

    Kind() {
        this("STRING", "'v' || CAST(n AS STRING)", "c = 'v1052'", n -> n == 1052);
    }

    Kind(String type, String formula) {
        this(type, formula, "c IS NOT NULL", n -> true);
    }

    Kind(String type, String formula, String filter, LongPredicate meetsFilter) {
        this.type = type;
        this.formula = formula;
        this.filter = filter;
        this.meetsFilter = meetsFilter;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
