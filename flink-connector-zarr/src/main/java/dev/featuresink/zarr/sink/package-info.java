/** Turns Flink's rows into staged chunks and grid rows of a Zarr store. */
@NullMarked
package dev.featuresink.zarr.sink;

import org.jspecify.annotations.NullMarked;
