/**
 * Lance's files as values: manifests, transactions, names and feature flags. It needs no Flink, and
 * no SDK.
 */
@NullMarked
package dev.featuresink.lance.format;

import org.jspecify.annotations.NullMarked;
