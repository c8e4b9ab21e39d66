/** Serves the logs of Lance tables as JSON over HTTP, without Flink. */
@NullMarked
package dev.featuresink.examples.server;

import org.jspecify.annotations.NullMarked;
