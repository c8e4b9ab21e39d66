/** Calls into Lance's SDK, and the workarounds for its faults. It needs no Flink. */
@NullMarked
package dev.featuresink.lance.dataset;

import org.jspecify.annotations.NullMarked;
