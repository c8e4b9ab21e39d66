package dev.featuresink.zarr.functions;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.factories.ModuleFactory;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.module.Module;

/** Makes {@code LOAD MODULE zarr}. */
@Internal
public final class ZarrModuleFactory implements ModuleFactory {
    private static final Map<String, Supplier<FunctionDefinition>> FUNCTIONS =
            Map.of("zarr_describe", ZarrDescribe::new, "rmse", Rmse::new, "mae", Mae::new);

    @Override
    public String factoryIdentifier() {
        return "zarr";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public Module createModule(Context context) {
        FactoryUtil.createModuleFactoryHelper(this, context).validate();
        return new Module() {
            @Override
            public Set<String> listFunctions() {
                return FUNCTIONS.keySet();
            }

            @Override
            public Optional<FunctionDefinition> getFunctionDefinition(String name) {
                return Optional.ofNullable(FUNCTIONS.get(name.toLowerCase(Locale.ROOT)))
                        .map(Supplier::get);
            }
        };
    }
}
