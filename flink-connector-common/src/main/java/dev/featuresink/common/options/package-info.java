/** Declares options, checks their values, and collects them in the builders. */
@NullMarked
package dev.featuresink.common.options;

import org.jspecify.annotations.NullMarked;
