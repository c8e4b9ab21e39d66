package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Statistics;
import dev.featuresink.e2e.benchmark.Table;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/** What a commit costs, by the length of the history and by the number of files and fragments. */
final class Commits {
    private static final int SAMPLES = 30;

    private Commits() {}

    static void run(Settings settings) throws Exception {
        // The long history comes first, as making it warms the commit path up.
        settings.report("commit-history.md", byHistory(settings).toString());
        settings.report("commit-visibility.md", Visibility.measure(settings).toString());
        settings.report("commit-size.md", bySize(settings).toString());
    }

    private static Table byHistory(Settings settings) throws Exception {
        try (CommitTable young = new CommitTable(settings.directory(), 100);
                CommitTable old = new CommitTable(settings.directory(), 100)) {
            long youngVersion = age(young, settings.scaled(50));
            long oldVersion = age(old, settings.scaled(5000));
            List<Double> youngMillis = new ArrayList<>();
            List<Double> oldMillis = new ArrayList<>();
            for (int i = 0; i < SAMPLES; i++) {
                youngMillis.add(young.commit(1));
                oldMillis.add(old.commit(1));
            }
            young.checkRows(0);
            old.checkRows(0);
            Table table = new Table("from version", "commit, ms");
            table.row(count(youngVersion), new Statistics(youngMillis).format("%.1f"));
            table.row(count(oldVersion), new Statistics(oldMillis).format("%.1f"));
            return table;
        }
    }

    private static long age(CommitTable table, long version) throws Exception {
        while (table.version() < version) {
            table.commit(0);
        }
        return table.version();
    }

    private static Table bySize(Settings settings) throws Exception {
        Table table =
                new Table(
                        "fragments at first",
                        "files a commit",
                        "our commit, ms",
                        "bare commit, ms",
                        "manifest, MB");
        for (int fragments : List.of(1_000, 10_000, 100_000)) {
            for (int files : List.of(2, 1_000)) {
                addSize(table, settings, (int) settings.scaled(fragments), files);
            }
        }
        return table;
    }

    private static void addSize(Table table, Settings settings, int fragments, int files)
            throws Exception {
        try (CommitTable ours = new CommitTable(settings.directory(), fragments);
                CommitTable bare = new CommitTable(settings.directory(), fragments)) {
            // The first commit after someone else's also reads that one's transaction.
            ours.commit(1);
            bare.commitBare(1);
            List<Double> ourMillis = new ArrayList<>();
            List<Double> bareMillis = new ArrayList<>();
            for (int i = 0; i < settings.runs(); i++) {
                ourMillis.add(ours.commit(files));
                bareMillis.add(bare.commitBare(files));
            }
            ours.checkRows(0);
            bare.checkRows(0);
            table.row(
                    count(fragments),
                    count(files),
                    new Statistics(ourMillis).format("%,.0f"),
                    new Statistics(bareMillis).format("%,.0f"),
                    Table.format("%.1f", Files.size(ours.manifest(ours.version())) / 1e6));
        }
    }

    private static String count(long number) {
        return Table.format("%,d", number);
    }
}
