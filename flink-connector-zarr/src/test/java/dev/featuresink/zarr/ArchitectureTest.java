package dev.featuresink.zarr;

import dev.featuresink.common.testing.ArchitectureRules;
import dev.featuresink.zarr.format.ArrayMetadata;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest extends ArchitectureRules {
    ArchitectureTest() {
        super(ArrayMetadata.class);
    }

    @Test
    void theFormatWorksWithoutFlink() {
        assertWorksWithoutFlink(
                List.of(
                        "dev.featuresink.zarr.format..",
                        "dev.featuresink.zarr.staging..",
                        "dev.featuresink.zarr.commit.."));
    }

    @Test
    void dependenciesPointOneWay() {
        assertOneWay(
                "..zarr.table..",
                "..zarr.functions..",
                "dev.featuresink.zarr",
                "..zarr.source..",
                "..zarr.model..",
                "..zarr.sink..",
                "..zarr.commit..",
                "..zarr.staging..",
                "..zarr.format..");
    }
}
