/** The rules of the commit protocol, which know neither Flink nor a table format. */
@NullMarked
package dev.featuresink.common.protocol;

import org.jspecify.annotations.NullMarked;
