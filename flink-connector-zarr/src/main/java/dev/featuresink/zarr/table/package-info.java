/** Offers the Zarr connector to Flink SQL. */
@NullMarked
package dev.featuresink.zarr.table;

import org.jspecify.annotations.NullMarked;
