/** Plans a scan of a Zarr store, and runs it as a Flink source. */
@NullMarked
package dev.featuresink.zarr.source;

import org.jspecify.annotations.NullMarked;
