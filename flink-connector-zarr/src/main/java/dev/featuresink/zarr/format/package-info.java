/** The Zarr formats 2 and 3 and the CF conventions, without Flink. */
@NullMarked
package dev.featuresink.zarr.format;

import org.jspecify.annotations.NullMarked;
