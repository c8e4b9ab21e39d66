package dev.featuresink.lance.dataset;

import org.apache.flink.annotation.Internal;
import org.lance.index.DistanceType;

/** The distance between two vectors. */
@Internal
public enum Metric {
    L2,
    COSINE,
    DOT;

    DistanceType forSdk() {
        return switch (this) {
            case L2 -> DistanceType.L2;
            case COSINE -> DistanceType.Cosine;
            case DOT -> DistanceType.Dot;
        };
    }
}
