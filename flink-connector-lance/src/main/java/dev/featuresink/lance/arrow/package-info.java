/** Converts between Flink's types and rows, and the Arrow types and batches that Lance holds. */
@NullMarked
package dev.featuresink.lance.arrow;

import org.jspecify.annotations.NullMarked;
