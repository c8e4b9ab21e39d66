/** UPDATE and DELETE as batch jobs, which find their rows by address. */
@NullMarked
package dev.featuresink.lance.update;

import org.jspecify.annotations.NullMarked;
