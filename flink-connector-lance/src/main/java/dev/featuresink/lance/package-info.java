/** What users of the Lance connector name in their code, and its options. */
@NullMarked
package dev.featuresink.lance;

import org.jspecify.annotations.NullMarked;
