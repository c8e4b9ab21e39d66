/** The Flink operators that run the commit protocol: writers, the aggregator and the committer. */
@NullMarked
package dev.featuresink.common.sink;

import org.jspecify.annotations.NullMarked;
