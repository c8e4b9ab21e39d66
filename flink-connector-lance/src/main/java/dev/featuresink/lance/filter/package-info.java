/** Flink's filters as Lance's SQL. */
@NullMarked
package dev.featuresink.lance.filter;

import org.jspecify.annotations.NullMarked;
