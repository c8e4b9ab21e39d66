/** What users of either connector name in their code, and the errors that both raise. */
@NullMarked
package dev.featuresink.common;

import org.jspecify.annotations.NullMarked;
