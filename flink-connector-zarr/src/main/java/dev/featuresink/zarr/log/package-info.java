/** Commits staged chunks to a Zarr store through a log, without Flink. */
@NullMarked
package dev.featuresink.zarr.log;

import org.jspecify.annotations.NullMarked;
