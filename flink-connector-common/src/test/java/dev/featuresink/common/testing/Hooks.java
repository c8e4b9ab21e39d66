package dev.featuresink.common.testing;

import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.util.function.FunctionWithException;

/** Lets a test act around each call to a store. */
public final class Hooks {
    /** Is told of a call, such as "move id/c/0" or "read zarr.json". */
    public interface Hook {
        void on(String call) throws Exception;
    }

    private Hooks() {}

    /** Several moves become as many calls. */
    public static ObjectStore around(ObjectStore store, Hook before, Hook after) {
        return around(store, before, after, order -> {});
    }

    /**
     * Parallel tasks run one after another, in the order that {@code reorder} gives their numbers.
     * So do the deletes of several manifests.
     */
    public static ObjectStore around(
            ObjectStore store, Hook before, Hook after, Consumer<List<?>> reorder) {
        return (ObjectStore)
                Proxy.newProxyInstance(
                        Hooks.class.getClassLoader(),
                        new Class<?>[] {ObjectStore.class},
                        (proxy, method, arguments) -> {
                            Object first = arguments == null ? "" : arguments[0];
                            if (method.getName().equals("inParallel")) {
                                return inTurn((List<?>) first, arguments[1], reorder);
                            }
                            if (method.getName().equals("delete")
                                    && first instanceof List<?> keys
                                    && keys.size() > 2
                                    && keys.get(0).toString().startsWith("_versions/")) {
                                ObjectStore.Task<String, String> one =
                                        key -> {
                                            ((ObjectStore) proxy).delete(List.of(key));
                                            return key;
                                        };
                                inTurn(keys, one, reorder);
                                return null;
                            }
                            if (first instanceof Map<?, ?> moves && moves.size() != 1) {
                                Set<String> missing = new HashSet<>();
                                for (Map.Entry<?, ?> move : moves.entrySet()) {
                                    missing.addAll(
                                            ((ObjectStore) proxy)
                                                    .move(
                                                            Map.of(
                                                                    (String) move.getKey(),
                                                                    (String) move.getValue())));
                                }
                                return missing;
                            }
                            String call =
                                    method.getName()
                                            + " "
                                            + (first instanceof Map<?, ?> move
                                                    ? move.values().iterator().next()
                                                    : first);
                            before.on(call);
                            Object result;
                            try {
                                result = method.invoke(store, arguments);
                            } catch (InvocationTargetException e) {
                                throw e.getCause();
                            }
                            after.on(call);
                            return result;
                        });
    }

    @SuppressWarnings("unchecked") // The proxy has lost the types.
    private static List<Object> inTurn(List<?> items, Object task, Consumer<List<?>> reorder)
            throws IOException {
        List<Integer> order = new ArrayList<>(IntStream.range(0, items.size()).boxed().toList());
        reorder.accept(order);
        Object[] results = new Object[items.size()];
        for (int i : order) {
            results[i] = ((ObjectStore.Task<Object, Object>) task).on(items.get(i));
        }
        return List.of(results);
    }

    /**
     * Sends a {@code putIfAbsent} twice if {@code again} says so after the first time, as a client
     * does that has got no reply.
     */
    public static ObjectStore repeating(
            ObjectStore store, FunctionWithException<String, Boolean, Exception> again) {
        return (ObjectStore)
                Proxy.newProxyInstance(
                        Hooks.class.getClassLoader(),
                        new Class<?>[] {ObjectStore.class},
                        (proxy, method, arguments) -> {
                            try {
                                Object result = method.invoke(store, arguments);
                                return method.getName().equals("putIfAbsent")
                                                && again.apply((String) arguments[0])
                                        ? method.invoke(store, arguments)
                                        : result;
                            } catch (InvocationTargetException e) {
                                throw e.getCause();
                            }
                        });
    }
}
