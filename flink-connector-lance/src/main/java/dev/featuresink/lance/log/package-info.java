/** The public API for a table's history, snapshots and files. It needs no Flink. */
@NullMarked
package dev.featuresink.lance.log;

import org.jspecify.annotations.NullMarked;
