/** Stores records as versioned JSON. Only {@code JsonSerializer} needs Flink. */
@NullMarked
package dev.featuresink.common.serde;

import org.jspecify.annotations.NullMarked;
