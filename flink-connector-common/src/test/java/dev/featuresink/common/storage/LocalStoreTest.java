package dev.featuresink.common.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalStoreTest {
    private static final byte[] ONE = {1};
    private static final byte[] TWO = {2, 2};

    @TempDir Path root;
    private ObjectStore store;

    @BeforeEach
    void open() {
        store = new LocalStore(root.resolve("table"));
    }

    @Test
    void lookingAtAMissingTableFindsNothingAndCreatesNothing() throws IOException {
        assertThat(store.list("log", "")).isEmpty();
        assertThat(store.read("log/a")).isEmpty();
        assertThat(store.sizes(List.of("log/a"))).isEmpty();
        store.delete(List.of("log/a"));
        assertThat(root).isEmptyDirectory();
    }

    @Test
    void putReplacesAndPutIfAbsentDoesNot() throws IOException {
        store.put("log/a", ONE);
        store.put("log/a", TWO);
        assertThat(store.putIfAbsent("log/a", ONE)).isFalse();
        assertThat(store.read("log/a")).contains(TWO);
        assertThat(store.list("log", "")).as("no draft is left").containsExactly("a");
    }

    @Test
    void stagesJustThePartOfAnArrayThatIsGiven() throws IOException {
        byte[] content = new byte[700_000];
        new Random(1).nextBytes(content);
        store.stage("a", content, 3, 600_000);

        assertThat(store.read("a")).contains(Arrays.copyOfRange(content, 3, 600_003));
    }

    @Test
    void listsMeasuresAndDeletesOnlyWhatIsAskedFor() throws IOException {
        store.put("log/a1", ONE);
        store.put("log/a2", TWO);
        store.put("log/b", ONE);
        store.put("log/a3/deeper", ONE);
        assertThat(store.list("log", "a")).containsExactlyInAnyOrder("a1", "a2");
        assertThat(store.sizes(List.of("log/a2", "log/c"))).isEqualTo(Map.of("log/a2", 2L));
        store.delete(List.of("log/c", "log/a1"));
        assertThat(store.list("log", "")).containsExactlyInAnyOrder("a2", "b");
    }

    @Test
    void oneOfManyRacingCreatorsWinsAndItsContentStays() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(4);
        try {
            for (int round = 0; round < 25; round++) {
                String key = "log" + round + "/entry";
                CyclicBarrier start = new CyclicBarrier(4);
                List<Callable<Boolean>> creators =
                        IntStream.range(0, 4)
                                .<Callable<Boolean>>mapToObj(
                                        i ->
                                                () -> {
                                                    start.await();
                                                    return store.putIfAbsent(
                                                            key, new byte[] {(byte) i});
                                                })
                                .toList();
                List<Boolean> won = new ArrayList<>();
                for (Future<Boolean> outcome : threads.invokeAll(creators)) {
                    won.add(outcome.get());
                }
                assertThat(won).containsOnlyOnce(true);
                assertThat(store.read(key)).contains(new byte[] {(byte) won.indexOf(true)});
            }
        } finally {
            threads.shutdownNow();
        }
    }

    @Test
    void aFileInPlaceOfADirectoryIsAnErrorAndNotAnEmptyTable() throws IOException {
        Files.write(root.resolve("table"), ONE);
        assertThatThrownBy(() -> store.list("log", "")).isInstanceOf(IOException.class);
        assertThatThrownBy(() -> store.read("log/a")).isInstanceOf(IOException.class);
        assertThatThrownBy(() -> store.sizes(List.of("log/a"))).isInstanceOf(IOException.class);
        assertThatThrownBy(() -> store.putIfAbsent("a", ONE)).isInstanceOf(IOException.class);
    }
}
