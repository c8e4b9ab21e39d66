package dev.featuresink.common.rows;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A field of a POJO or a record, opened for reading. */
record Property(Field field) {
    /** The fields that are neither static nor transient, as declared, a superclass's first. */
    static Map<String, Property> allOf(Class<?> javaClass) {
        Class<?> parent = javaClass.getSuperclass();
        Map<String, Property> properties = parent == null ? new LinkedHashMap<>() : allOf(parent);
        for (Field field : javaClass.getDeclaredFields()) {
            int modifiers = field.getModifiers();
            if (Modifier.isStatic(modifiers)
                    || Modifier.isTransient(modifiers)
                    || field.isSynthetic()) {
                continue;
            }
            if (!field.trySetAccessible()) {
                throw new IllegalArgumentException(
                        "The field '%s' of %s can't be read. Open its package to the connector, or use another class."
                                .formatted(field.getName(), javaClass.getName()));
            }
            if (properties.put(field.getName(), new Property(field)) != null) {
                throw new IllegalArgumentException(
                        "The field '%s' of %s hides one of a superclass. Rename one of them."
                                .formatted(field.getName(), javaClass.getName()));
            }
        }
        return properties;
    }

    Type type() {
        return field.getGenericType();
    }

    @Nullable Object read(Object owner) {
        try {
            return field.get(owner);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(field + " was opened, but can't be read.", e);
        }
    }
}
