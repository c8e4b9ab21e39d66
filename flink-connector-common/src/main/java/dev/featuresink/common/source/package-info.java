/** What the sources of all formats share: the assignment of splits, and the source reader. */
@NullMarked
package dev.featuresink.common.source;

import org.jspecify.annotations.NullMarked;
