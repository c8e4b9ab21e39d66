package dev.featuresink.lance.faults;

import static dev.featuresink.common.faults.Ledger.ids;
import static dev.featuresink.common.faults.Scene.assertStops;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.featuresink.common.faults.FaultSuite;
import dev.featuresink.common.faults.HarnessJob;
import dev.featuresink.common.faults.HarnessJob.Checkpoint;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.maintenance.Indexer;
import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.lance.testing.NamespaceServer;
import dev.featuresink.lance.testing.NamespaceServer.Reply;
import dev.featuresink.lance.testing.NamespaceServer.Request;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** What can go wrong only between a table and the namespace that owns its version numbers. */
class NamespaceOutageTest extends FaultSuite<LanceTestTable> {
    private NamespaceServer server;

    @Override
    protected LanceTestTable newTable(Path directory) throws IOException {
        server = new NamespaceServer(directory, NamespaceServer.OWNS_VERSIONS);
        open.add(server);
        return new LanceTestTable(server.declare("t"), Map.of());
    }

    @Test
    void serverThatDiesBeforeItsReplyAndComesBackAfterTheFailoverCommitsOnce() throws Exception {
        HarnessJob job = start();
        job.write(ids(0, 10)).checkpoint();
        Checkpoint last = job.write(ids(10, 20)).barrier();
        AtomicBoolean down = new AtomicBoolean();
        server.behave(
                request -> {
                    Reply reply = down.get() ? null : server.forward(request);
                    return down.compareAndSet(false, request.commits()) && !down.get()
                            ? reply
                            : null;
                });
        assertThatThrownBy(() -> job.notifyComplete(last)).hasMessageContaining("after 3 tries");
        server.restart();
        server.behave(server::forward);
        job.failOver(last).write(ids(20, 30)).checkpoint();

        assertThat(server.granted()).containsExactly(1L, 2L, 3L);
        scene.assertRowsAndNoOrphans(ids(0, 30));
    }

    @Test
    void requestThatReachesTheServerAfterItsRetryWasPlannedCommitsOnce() throws Exception {
        HarnessJob job = start();
        job.write(ids(0, 10)).checkpoint();
        AtomicReference<Request> delayed = new AtomicReference<>();
        AtomicReference<Reply> lateReply = new AtomicReference<>();
        server.behave(
                request -> {
                    if (request.commits() && delayed.compareAndSet(null, request)) {
                        return null;
                    }
                    if (request.commits() && lateReply.get() == null) {
                        lateReply.set(server.forward(delayed.get()));
                    }
                    return server.forward(request);
                });
        job.write(ids(10, 20)).checkpoint();

        assertThat(lateReply.get().status()).isLessThan(300);
        assertThat(server.granted()).containsExactly(1L, 2L);
        scene.assertRowsAndNoOrphans(ids(0, 20));
    }

    @Test
    void namespaceThatDeniesCommitsIsBypassedNeitherByTheSinkNorByTheSdk() throws Exception {
        HarnessJob job = start();
        job.write(ids(0, 10)).checkpoint();
        // The SDK is told of a success, after which it runs this clean-up.
        table.change(
                dataset ->
                        dataset.updateConfig(
                                Map.of(
                                        "lance.auto_cleanup.interval",
                                        "1",
                                        "lance.auto_cleanup.older_than",
                                        "0s")));
        server.behave(
                request ->
                        request.commits()
                                ? new Reply(403, "{\"code\": 15, \"error\": \"read only\"}")
                                : server.forward(request));

        assertThatThrownBy(job.write(ids(10, 20))::checkpoint).hasStackTraceContaining("read only");
        try (OpenVersion latest = table.loader().open(VersionChoice.LATEST)) {
            assertThatThrownBy(() -> latest.queries().delete("id < 5"))
                    .hasMessageContaining("read only");
            IndexSpec index = new IndexSpec("id", IndexSpec.Kind.BTREE, null);
            assertThatThrownBy(() -> new Indexer(latest.table()).build(index, 1))
                    .hasMessageContaining("read only");
        }
        assertThat(table.version()).isEqualTo(2);
        scene.assertRows(ids(0, 10));
    }

    @Test
    void openVersionThatIsRefreshedSeesLaterCommitsAndCommitsAfterARivalAndALostReply()
            throws Exception {
        HarnessJob job = start();
        job.write(ids(0, 10)).checkpoint();
        try (OpenVersion open = table.loader().open(VersionChoice.LATEST)) {
            job.write(ids(10, 20)).checkpoint();
            open.refresh();
            assertThat(open.version()).isEqualTo(2);
            AtomicBoolean raced = new AtomicBoolean();
            server.behave(
                    request -> {
                        if (request.commits() && !raced.getAndSet(true)) {
                            table.append(ids(OTHER, OTHER + 1));
                            return server.forward(request);
                        }
                        Reply reply = server.forward(request);
                        return request.commits() ? null : reply;
                    });
            open.queries().delete("id < 10");
        }

        assertThat(server.granted()).containsExactly(1L, 2L, 4L);
        assertThat(table.history()).hasSize(4);
        assertThat(table.history().get(3)).hasSize(11).containsAll(ids(10, 20)).contains(OTHER);
    }

    @Test
    void jobStopsWhenAnotherTableTakesOverItsId() throws Exception {
        HarnessJob job = start();
        job.write(ids(0, 10)).checkpoint();
        server.behave(
                request -> {
                    Reply reply = server.forward(request);
                    return request.is("t/describe")
                            ? new Reply(200, reply.body().replace("t.lance", "other.lance"))
                            : reply;
                });

        assertStops(catchThrowable(job.write(ids(10, 20))::checkpoint), "dropped or renamed");
        assertThat(server.granted()).containsExactly(1L);
    }

    @Test
    void versionThatOnlyTheNamespaceOrOnlyStorageHasIsNeverPassedOver() throws Exception {
        start().write(ids(0, 10)).checkpoint();
        try (LanceTable stored = table.loader().load()) {
            listOnly("{\"version\": 2, \"manifest_path\": \"elsewhere\"}");
            assertThatThrownBy(stored::latest).hasMessageContaining("must copy each manifest");
            listOnly("");
            assertThatThrownBy(stored::latest).hasMessageContaining("without the namespace");
        }
    }

    private void listOnly(String version) {
        server.behave(
                request -> {
                    if (request.is("version/list")) {
                        return new Reply(200, "{\"versions\": [" + version + "]}");
                    }
                    return request.is("version/describe")
                            ? new Reply(404, "{\"code\": 11, \"error\": \"no such version\"}")
                            : server.forward(request);
                });
    }
}
