/** The kinds of change to a table, and the one publisher that makes a version of each. */
@NullMarked
package dev.featuresink.lance.commit;

import org.jspecify.annotations.NullMarked;
