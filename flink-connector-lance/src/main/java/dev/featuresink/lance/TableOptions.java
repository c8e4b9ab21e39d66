package dev.featuresink.lance;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.Option;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.lance.dataset.TableLoader;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** The options that say which table a job means, and the one way from them to its loader. */
@Internal
public final class TableOptions {
    public static final List<Option<?>> ALL = List.of(CommonOptions.PATH, CommonOptions.STORAGE);

    private TableOptions() {}

    public static TableLoader loader(OptionValues options) {
        TableLoader table = TableLoader.of(CommonOptions.location(options));
        return BranchOptions.branch(options).map(table::onBranch).orElse(table);
    }
}
