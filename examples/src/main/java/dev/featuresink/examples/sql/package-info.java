/** Runs SQL scripts on an embedded cluster. */
@NullMarked
package dev.featuresink.examples.sql;

import org.jspecify.annotations.NullMarked;
