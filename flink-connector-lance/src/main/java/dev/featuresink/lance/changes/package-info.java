/**
 * Reads a table version by version, in the lanes of {@code common.lanes}: as a changelog, in event
 * time, over a range of versions, or for a consumer.
 *
 * <p>A changelog needs no files of its own. The rows that are live in a version and were not in the
 * one before are the new images, and those that were live and no longer are, the old images.
 */
@NullMarked
package dev.featuresink.lance.changes;

import org.jspecify.annotations.NullMarked;
