package dev.featuresink.common.testing;

import dev.featuresink.common.storage.ObjectStore;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Lets a test act around each call to a store. */
public final class Hooks {
    /** Is told of a call, such as "move id/c/0" or "read zarr.json". */
    public interface Hook {
        void on(String call) throws Exception;
    }

    private Hooks() {}

    /** Several moves become as many calls. */
    public static ObjectStore around(ObjectStore store, Hook before, Hook after) {
        return (ObjectStore)
                Proxy.newProxyInstance(
                        Hooks.class.getClassLoader(),
                        new Class<?>[] {ObjectStore.class},
                        (proxy, method, arguments) -> {
                            Object first = arguments == null ? "" : arguments[0];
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
}
