/** The public API of the Zarr connector. */
@NullMarked
package dev.featuresink.zarr;

import org.jspecify.annotations.NullMarked;
