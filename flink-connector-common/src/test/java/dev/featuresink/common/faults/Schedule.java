package dev.featuresink.common.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.faults.ModelJob.State;
import dev.featuresink.common.protocol.CommitPolicy;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;

/** One random sequence of writes, checkpoints and faults, drawn from a seed. */
final class Schedule {
    private static final List<Step> COMMIT_STEPS =
            List.of(
                    Step.BEFORE_COMMIT,
                    Step.REQUEST_IN_FLIGHT,
                    Step.REQUEST_IN_FLIGHT,
                    Step.BEFORE_RECEIPT,
                    Step.AFTER_COMMIT,
                    Step.MID_SWEEP);

    private final Random random;
    private final TestTable table;
    private final Scene scene;
    private final Map<String, Integer> tally;
    private final boolean forks;
    private final CommitPolicy policy;
    private final ModelOracle oracle;

    /** The live jobs, each with the state that it would recover from. */
    private final Map<ModelJob, State> jobs = new LinkedHashMap<>();

    private final List<State> savepoints = new ArrayList<>();
    private final Deque<Stall> stalled = new ArrayDeque<>();
    private final List<String> trace = new ArrayList<>();
    private long nextId;
    private long lastSubmittedFrom;
    private boolean forked;
    private boolean commitWasCutShort;
    private boolean mayDoubt;
    private boolean mayLeaveOrphans;

    Schedule(long seed, TestTable table, Scene scene, Map<String, Integer> tally) {
        this.random = new Random(new SplittableRandom(seed).nextLong());
        this.table = table;
        this.scene = scene;
        this.tally = tally;
        forks = random.nextInt(3) == 0;
        WriteMode mode = random.nextInt(4) == 0 ? WriteMode.OVERWRITE : WriteMode.APPEND;
        OnRewind onRewind =
                mode == WriteMode.APPEND && random.nextInt(3) == 0
                        ? OnRewind.CONTINUE
                        : OnRewind.FAIL;
        policy = new CommitPolicy(mode, onRewind, 0);
        oracle = new ModelOracle(forks && onRewind == OnRewind.CONTINUE);
    }

    List<String> trace() {
        return trace;
    }

    void run() throws Exception {
        try {
            if (random.nextInt(8) == 0) {
                runBatch();
            } else {
                runStream();
            }
        } finally {
            scene.faults().disarm();
            stalled.forEach(Stall::wake);
            for (ModelJob job : jobs.keySet()) {
                job.kill();
            }
        }
    }

    private void runBatch() throws Exception {
        note("batch job");
        ModelJob job = newJob(State.FRESH);
        for (int attempts = 1 + random.nextInt(3); attempts > 0; attempts--) {
            job.restart(State.FRESH, 1 + random.nextInt(2));
            write(job);
            oracle.completed(job.barrier(true));
            Faults.Fault commit = job.takeCommits(each -> {});
            if (attempts == 1) {
                commit.strike();
            } else {
                commitWithAFault(commit);
            }
        }
        wakeAll();
        List<List<Long>> history = table.history();
        oracle.checkVersions(history);
        assertThat(history).hasSize(1).first().isNotEqualTo(List.of());
    }

    private void runStream() throws Exception {
        submit(State.FRESH);
        for (int actions = 6 + random.nextInt(7); actions > 0 && !jobs.isEmpty(); actions--) {
            act(List.copyOf(jobs.keySet()).get(random.nextInt(jobs.size())));
        }
        wakeAll();
        State last = null;
        for (ModelJob job : List.copyOf(jobs.keySet())) {
            write(job);
            last = job.barrier(true);
            oracle.completed(last);
            commitOrStop(job, job.takeCommits(oracle::acknowledged));
        }
        List<List<Long>> history = table.history();
        oracle.checkVersions(history);
        List<Long> rows = history.isEmpty() ? List.of() : history.get(history.size() - 1);
        oracle.checkNothingIsLost(rows, policy.mode() == WriteMode.APPEND);
        if (!forked && !jobs.isEmpty()) {
            assertThat(oracle.sinkRows(rows)).isEqualTo(Set.copyOf(last.rowsSoFar()));
            assertThat(mayLeaveOrphans ? Set.of() : table.strayFiles()).as("orphans").isEmpty();
        }
    }

    private void act(ModelJob job) throws Exception {
        if (random.nextInt(4) > 0) {
            write(job);
        }
        switch (random.nextInt(forks ? 14 : 11)) {
            case 0, 1, 2, 3, 4 -> {
                complete(job, "checkpoint");
                commitPending(job);
            }
            case 5 -> {
                if (random.nextBoolean()) {
                    complete(job, "lost notice");
                } else {
                    note("aborted checkpoint");
                    job.barrier(false);
                }
            }
            case 6 -> failOver(job);
            case 7 -> resubmit(job);
            case 8 -> wakeOne();
            case 9, 10 -> meddle();
            default -> fork(job);
        }
    }

    private void resubmit(ModelJob job) throws Exception {
        // A new job without state would be another sink.
        if (jobs.get(job).equals(State.FRESH)) {
            return;
        }
        note("new job from the retained checkpoint");
        State retained = jobs.remove(job);
        job.kill();
        // No state names a run that never took a checkpoint.
        mayLeaveOrphans |= retained.id() == lastSubmittedFrom;
        submit(retained);
    }

    private void write(ModelJob job) throws IOException {
        for (int rows = 1 + random.nextInt(2); rows > 0; rows--) {
            job.write(nextId++);
        }
    }

    private void complete(ModelJob job, String how) throws IOException {
        note(how);
        State state = job.barrier(false);
        jobs.put(job, state);
        savepoints.add(state);
        oracle.completed(state);
    }

    private void fork(ModelJob job) throws Exception {
        if (savepoints.isEmpty() || random.nextInt(3) == 0) {
            note("savepoint");
            savepoints.add(job.barrier(false));
            return;
        }
        note("second job from a savepoint");
        forked = true;
        State from =
                savepoints.get(
                        savepoints.size() - 1 - random.nextInt(Math.min(3, savepoints.size())));
        oracle.completed(from);
        submit(from);
    }

    private ModelJob newJob(State from) {
        ModelJob job = new ModelJob(scene.format(), table.converter(), policy);
        jobs.put(job, from);
        lastSubmittedFrom = from.id();
        return job;
    }

    private void submit(State from) throws Exception {
        restart(newJob(from));
    }

    private void failOver(ModelJob job) throws Exception {
        note("failover");
        restart(job);
    }

    private void restart(ModelJob job) throws Exception {
        job.restart(jobs.get(job), 1 + random.nextInt(2));
        commitPending(job);
    }

    private void commitPending(ModelJob job) throws Exception {
        Faults.Fault commit = job.takeCommits(oracle::acknowledged);
        if (random.nextInt(3) > 0) {
            if (!stalled.isEmpty() && random.nextBoolean()) {
                scene.faults().at(Step.REQUEST_IN_FLIGHT, this::wakeOne);
            }
            commitOrStop(job, commit);
            return;
        }
        commitOrStop(job, () -> commitWithAFault(commit));
        if (jobs.containsKey(job)) {
            if (random.nextInt(6) == 0) {
                meddle();
            }
            failOver(job);
        }
    }

    private void commitWithAFault(Faults.Fault commit) throws Exception {
        Step step = COMMIT_STEPS.get(random.nextInt(COMMIT_STEPS.size()));
        boolean stalls = random.nextBoolean();
        Stall stall = new Stall(scene.faults(), step, commit);
        scene.faults().disarm();
        if (!stall.hasHalted()) {
            Optional<Exception> failure = stall.wake();
            if (failure.isPresent()) {
                throw failure.get();
            }
            return;
        }
        note((stalls ? "stall at " : "crash at ") + step);
        commitWasCutShort |= step == Step.REQUEST_IN_FLIGHT || step == Step.BEFORE_RECEIPT;
        if (stalls) {
            stalled.add(stall);
        } else {
            assertThat(stall.kill()).containsInstanceOf(Faults.Crash.class);
        }
    }

    private void commitOrStop(ModelJob job, Faults.Fault commit) throws Exception {
        try {
            commit.strike();
        } catch (UnrecoverableException stop) {
            checkExcused(stop);
            jobs.remove(job);
            job.kill();
        } finally {
            scene.faults().disarm();
        }
    }

    /** Stopping is safe, so a sink that stops without cause would pass every other check. */
    private void checkExcused(Exception stop) {
        boolean doubt = String.valueOf(stop.getMessage()).contains("can't be known");
        if (!(stop instanceof UnrecoverableException) || !(doubt ? mayDoubt : forked)) {
            throw new AssertionError("The sink stopped without cause", stop);
        }
        note(doubt ? "stop in doubt" : "stop after a fork");
    }

    private void wakeOne() {
        if (!stalled.isEmpty()) {
            note("stalled committer wakes");
            (random.nextBoolean() ? stalled.pollFirst() : stalled.pollLast())
                    .wake()
                    .ifPresent(this::checkExcused);
        }
    }

    private void wakeAll() {
        while (!stalled.isEmpty()) {
            wakeOne();
        }
    }

    private void meddle() throws Exception {
        if (!(table instanceof SharedTable shared) || shared.version() == 0) {
            return;
        }
        if (random.nextBoolean()) {
            note("foreign append");
            oracle.foreignRow(nextId);
            shared.append(List.of(nextId++));
        } else {
            note("compaction and clean-up");
            oracle.checkVersions(table.history());
            shared.compactAndCleanUp();
            mayDoubt |= commitWasCutShort && !shared.cleanUpSparesRecovery();
        }
    }

    private void note(String event) {
        trace.add(event);
        tally.merge(event, 1, Integer::sum);
    }
}
