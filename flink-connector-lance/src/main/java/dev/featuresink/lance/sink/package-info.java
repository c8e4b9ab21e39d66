/**
 * The Lance format for the exactly-once sink: files for the writers, the table for the committer.
 */
@NullMarked
package dev.featuresink.lance.sink;

import org.jspecify.annotations.NullMarked;
