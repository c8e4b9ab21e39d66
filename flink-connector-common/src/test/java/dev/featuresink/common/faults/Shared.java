package dev.featuresink.common.faults;

import java.io.Serializable;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** A handle that keeps pointing at one object when Flink copies it within the test's JVM. */
public final class Shared<T> implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Map<UUID, Object> OBJECTS = new ConcurrentHashMap<>();

    private final UUID key = UUID.randomUUID();
    private final Class<T> type;

    public Shared(Class<T> type, T object) {
        this.type = type;
        OBJECTS.put(key, object);
    }

    public T get() {
        return type.cast(OBJECTS.get(key));
    }

    void release() {
        OBJECTS.remove(key);
    }
}
