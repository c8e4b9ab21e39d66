/** What the sources of all formats share: handing out splits, and reading them ahead. */
@NullMarked
package dev.featuresink.common.source;

import org.jspecify.annotations.NullMarked;
