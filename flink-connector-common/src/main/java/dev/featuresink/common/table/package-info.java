/** Offers a format's sink to Flink SQL. */
@NullMarked
package dev.featuresink.common.table;

import org.jspecify.annotations.NullMarked;
