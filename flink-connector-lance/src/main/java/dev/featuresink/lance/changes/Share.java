package dev.featuresink.lance.changes;

/** Which of the rows a lane has. */
record Share(int lane, int lanes) {
    boolean isEverything() {
        return lanes == 1;
    }

    boolean has(int hash) {
        return Math.floorMod(hash, lanes) == lane;
    }
}
