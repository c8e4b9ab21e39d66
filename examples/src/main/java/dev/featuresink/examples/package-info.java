/** What the examples share. */
@NullMarked
package dev.featuresink.examples;

import org.jspecify.annotations.NullMarked;
