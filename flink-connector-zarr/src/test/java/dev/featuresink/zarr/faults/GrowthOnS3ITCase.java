package dev.featuresink.zarr.faults;

import dev.featuresink.zarr.testing.OnMinio;
import dev.featuresink.zarr.testing.Place;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("cluster")
class GrowthOnS3ITCase extends GrowthSuite {
    @RegisterExtension static final OnMinio MINIO = new OnMinio();

    @Override
    Place newPlace(String name) throws Exception {
        return MINIO.newPlace();
    }

    /** The suite has checked the values. {@link GrowthITCase} shows the same stores to xarray. */
    @Override
    void checkWithXarray(String prefix, String assertions) {}
}
