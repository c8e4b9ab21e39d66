package dev.featuresink.lance.dataset;

/** What a page of one leaf holds so far, as far as the faults of format 2.2 depend on it. */
record LeafPage(LevelRuns repetitions, LevelRuns definitions, LoneValue values) {
    LeafPage() {
        this(new LevelRuns(), new LevelRuns(), new LoneValue());
    }

    /** Full-zip has no runs of levels, but Lance never uses it for a page of nulls alone. */
    boolean isGarbled(boolean fullZip) {
        return (repetitions.areGarbled() || definitions.areGarbled())
                && !(fullZip && values.hasValue());
    }

    /** Whether Lance, left to itself, gets these slots right wherever it ends a page. */
    boolean isSafeInAnyPages() {
        return !repetitions.areCrowded() && !definitions.areCrowded() && !values.swellsInSomePage();
    }
}
