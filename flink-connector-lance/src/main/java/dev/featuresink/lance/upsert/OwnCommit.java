package dev.featuresink.lance.upsert;

import dev.featuresink.lance.format.Directory;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.roaringbitmap.RoaringBitmap;

/**
 * A version that this committer has made, and so knows without reading it.
 *
 * @param dead all the dead rows of each older fragment that has lost rows in it
 */
record OwnCommit(Manifest version, PendingKeys changes, Map<FragmentInfo, RoaringBitmap> dead) {
    /**
     * The id of the fragment that each pending data file has become, or -1 if all its rows were
     * dead.
     */
    int[] fragmentsOfFiles() {
        Map<String, Integer> ids = new HashMap<>();
        version.fragments()
                .forEach(fragment -> ids.put(fragment.data().get(0).key(), fragment.id()));
        return changes.files().stream()
                .mapToInt(name -> ids.getOrDefault(Directory.DATA.key(name), -1))
                .toArray();
    }

    /** The deleted rows of the fragments that the commit has added or changed, by id. */
    Map<Integer, RoaringBitmap> deletions() {
        Map<Integer, RoaringBitmap> byId = new HashMap<>();
        dead.forEach((fragment, rows) -> byId.put(fragment.id(), rows));
        int[] ids = fragmentsOfFiles();
        List<String> files = changes.files();
        for (int i = 0; i < ids.length; i++) {
            byId.put(ids[i], changes.deadRows().getOrDefault(files.get(i), new RoaringBitmap()));
        }
        return byId;
    }
}
