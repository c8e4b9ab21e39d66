/** Shows Arrow batches as Flink's rows. */
@NullMarked
package dev.featuresink.lance.arrow.read;

import org.jspecify.annotations.NullMarked;
