/**
 * A table as one object, and every call into Lance's SDK with the workarounds for its faults. It
 * needs no Flink.
 */
@NullMarked
package dev.featuresink.lance.dataset;

import org.jspecify.annotations.NullMarked;
