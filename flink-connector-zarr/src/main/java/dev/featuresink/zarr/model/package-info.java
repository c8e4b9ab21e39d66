/** The mapping of a Zarr group onto a table: its dimensions, columns and types. */
@NullMarked
package dev.featuresink.zarr.model;

import org.jspecify.annotations.NullMarked;
