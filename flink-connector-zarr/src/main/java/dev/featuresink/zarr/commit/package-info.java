/** Commits staged chunks to a Zarr store through a log, without Flink. */
@NullMarked
package dev.featuresink.zarr.commit;

import org.jspecify.annotations.NullMarked;
