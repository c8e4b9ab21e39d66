/**
 * Merges a key's changes into its stored row, in a writer and again in the committer after a race.
 */
@NullMarked
package dev.featuresink.lance.merge;

import org.jspecify.annotations.NullMarked;
