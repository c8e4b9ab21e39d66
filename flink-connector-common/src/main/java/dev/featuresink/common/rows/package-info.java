/** Turns the objects of a user's stream into Flink's internal rows. */
@NullMarked
package dev.featuresink.common.rows;

import org.jspecify.annotations.NullMarked;
