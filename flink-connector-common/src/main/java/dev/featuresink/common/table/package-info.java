/** Offers a format's sink, source and catalog to Flink SQL. */
@NullMarked
package dev.featuresink.common.table;

import org.jspecify.annotations.NullMarked;
