/** The files that writers and the committer stage in a Zarr store, and their encoding. */
@NullMarked
package dev.featuresink.zarr.staging;

import org.jspecify.annotations.NullMarked;
