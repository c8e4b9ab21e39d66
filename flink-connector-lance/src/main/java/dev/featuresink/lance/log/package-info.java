/** A Lance table's versions and files, and the sink's commits to them, without Flink. */
@NullMarked
package dev.featuresink.lance.log;

import org.jspecify.annotations.NullMarked;
