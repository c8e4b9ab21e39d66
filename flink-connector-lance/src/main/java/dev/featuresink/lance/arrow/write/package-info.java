/** Copies Flink's rows into Arrow batches. */
@NullMarked
package dev.featuresink.lance.arrow.write;

import org.jspecify.annotations.NullMarked;
