/** What tells, after a crash or a clean-up, which commits of a sink have landed. */
@NullMarked
package dev.featuresink.lance.commit.recovery;

import org.jspecify.annotations.NullMarked;
