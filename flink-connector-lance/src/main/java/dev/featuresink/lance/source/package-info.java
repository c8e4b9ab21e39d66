/** Reads a table's rows: in splits, as new commits arrive, by key and by similarity. */
@NullMarked
package dev.featuresink.lance.source;

import org.jspecify.annotations.NullMarked;
