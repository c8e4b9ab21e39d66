/**
 * Shows a warehouse directory as a Flink catalog, with procedures for the maintenance of its
 * tables.
 */
@NullMarked
package dev.featuresink.lance.catalog;

import org.jspecify.annotations.NullMarked;
