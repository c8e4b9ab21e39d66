/**
 * Keeps a table fast and small: compaction, indexes, and the deletion of old versions and orphans.
 */
@NullMarked
package dev.featuresink.lance.maintenance;

import org.jspecify.annotations.NullMarked;
