/** The command line of the bundle, which needs no Flink. */
@NullMarked
package dev.featuresink.lance.cli;

import org.jspecify.annotations.NullMarked;
