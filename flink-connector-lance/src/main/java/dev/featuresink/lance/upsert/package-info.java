/**
 * Finds the rows that a checkpoint's keys replace, in memory that doesn't grow with their number.
 */
@NullMarked
package dev.featuresink.lance.upsert;

import org.jspecify.annotations.NullMarked;
