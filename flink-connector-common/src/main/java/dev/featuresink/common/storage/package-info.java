/** Where a table lives, and the few operations that the connectors need on its files. */
@NullMarked
package dev.featuresink.common.storage;

import org.jspecify.annotations.NullMarked;
