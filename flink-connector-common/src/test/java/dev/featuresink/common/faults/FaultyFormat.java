package dev.featuresink.common.faults;

import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.protocol.TableView;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** A real format whose writers, table and storage pass through the armed faults. */
final class FaultyFormat extends ForwardingFormat {
    private static final long serialVersionUID = 1L;
    private static final Map<String, Step> PROTOCOL_STEPS =
            Map.of(
                    "before listFiles",
                    Step.LIST_ORPHANS,
                    "before read",
                    Step.BEFORE_COMMIT,
                    "after commit",
                    Step.AFTER_COMMIT);

    private final Map<String, Step> storageSteps;
    private final Shared<Faults> faults;

    FaultyFormat(SinkFormat real, Map<String, Step> storageSteps, Shared<Faults> faults) {
        super(real);
        this.storageSteps = storageSteps;
        this.faults = faults;
    }

    @Override
    public ObjectStore openStore() throws IOException {
        return withSteps(ObjectStore.class, super.openStore(), storageSteps);
    }

    @Override
    public CommitTarget openTarget(ObjectStore store) {
        return withSteps(CommitTarget.class, super.openTarget(store), PROTOCOL_STEPS);
    }

    private <T> T withSteps(Class<T> type, T target, Map<String, Step> steps) {
        InvocationHandler handler =
                (proxy, method, arguments) -> {
                    pass(stepOf(steps, "before " + method.getName(), arguments));
                    if (method.getName().equals("deleteFiles")
                            && arguments[0] instanceof Collection<?> names
                            && !names.isEmpty()) {
                        call(target, method, List.of(names.iterator().next()));
                        pass(Step.MID_SWEEP);
                    }
                    Object result = call(target, method, arguments);
                    pass(stepOf(steps, "after " + method.getName(), arguments));
                    return result instanceof TableView view
                            ? withSteps(TableView.class, view, steps)
                            : result;
                };
        return type.cast(
                Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private static @Nullable Step stepOf(
            Map<String, Step> steps, String call, Object @Nullable [] arguments) {
        String directory =
                arguments != null && arguments[0] instanceof String key
                        ? key.replaceFirst("/[^/]*$", "")
                        : "";
        return steps.getOrDefault(call + " in " + directory, steps.get(call));
    }

    private static Object call(Object target, Method method, Object... arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    private void pass(@Nullable Step step) throws IOException {
        if (step != null) {
            faults.get().pass(step);
        }
    }

    @Override
    public FormatWriter openWriter(Supplier<String> fileStems) throws IOException {
        FormatWriter writer = super.openWriter(fileStems);
        Faults armed = faults.get();
        return new ForwardingWriter(writer) {

            @Override
            public void write(RowData row) throws IOException {
                writer.write(row);
                armed.pass(Step.MID_FILE);
            }

            @Override
            public List<PendingFile> finishFiles() throws IOException {
                List<PendingFile> files = writer.finishFiles();
                armed.pass(Step.AFTER_BARRIER);
                return files;
            }

            @Override
            public void close() throws IOException {
                try (writer) {
                    if (armed.writersLeaveFiles()) {
                        writer.finishFiles();
                    }
                }
            }
        };
    }
}
