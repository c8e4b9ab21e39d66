/** The SQL functions that {@code LOAD MODULE zarr} adds. */
@NullMarked
package dev.featuresink.zarr.functions;

import org.jspecify.annotations.NullMarked;
