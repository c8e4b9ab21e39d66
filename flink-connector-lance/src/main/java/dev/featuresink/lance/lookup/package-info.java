/** Lookup joins and vector searches. */
@NullMarked
package dev.featuresink.lance.lookup;

import org.jspecify.annotations.NullMarked;
