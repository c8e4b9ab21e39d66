/** Which Flink types are stored as which Lance types, and which of them fit an existing table. */
@NullMarked
package dev.featuresink.lance.schema;

import org.jspecify.annotations.NullMarked;
