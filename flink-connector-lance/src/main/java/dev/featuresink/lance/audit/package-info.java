/** Compares a table's files and commits with what its versions say. It changes nothing. */
@NullMarked
package dev.featuresink.lance.audit;

import org.jspecify.annotations.NullMarked;
