package dev.featuresink.zarr.testing;

import dev.featuresink.common.testing.Python;
import java.nio.file.Path;

/** Runs a script in a test's directory, with xarray, zarr-python and NumPy's assertions at hand. */
public final class Scientist {
    private static final String PRELUDE =
            """
            import json, os, sys, warnings
            from pathlib import Path
            import numpy as np, pandas as pd, xarray as xr, zarr
            from numpy.testing import assert_array_equal as same, assert_allclose as near
            os.chdir(sys.argv[1])
            nan = np.nan
            """;

    private Scientist() {}

    public static void writes(Path directory, String script) throws Exception {
        Python.runWithZarr(PRELUDE + script, directory.toString());
    }

    /** Takes warnings for errors. */
    public static void reads(Path directory, String script) throws Exception {
        writes(directory, "warnings.simplefilter('error')\n" + script);
    }
}
