/** Offers the Lance connector to Flink SQL. */
@NullMarked
package dev.featuresink.lance.table;

import org.jspecify.annotations.NullMarked;
