/** A feature pipeline on real flights that crashes once, recovers and checks its own table. */
@NullMarked
package dev.featuresink.examples.flights;

import org.jspecify.annotations.NullMarked;
