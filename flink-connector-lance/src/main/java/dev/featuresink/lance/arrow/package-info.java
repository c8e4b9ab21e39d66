/** Maps Flink's types onto the Arrow types that Lance holds, and Flink's rows into batches. */
@NullMarked
package dev.featuresink.lance.arrow;

import org.jspecify.annotations.NullMarked;
