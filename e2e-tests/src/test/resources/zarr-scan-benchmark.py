"""'write STORE STEPS' makes the store. 'frame STORE KEYS' averages it with pandas, and 'mean STORE KEYS' with xarray alone."""
import json
import resource
import sys
import time

import numpy as np
import pandas as pd
import xarray as xr

NAMES = ["temperature", "humidity", "pressure", "wind"]
command, store, argument = sys.argv[1:]

if command == "write":
    rng = np.random.default_rng(1)
    lat, lon = np.linspace(90, -90, 361, dtype="f4"), np.arange(720, dtype="f4") / 2
    times = pd.date_range("2024-01-01", periods=int(argument), freq="h")
    climate = 30 * np.cos(np.radians(lat))[:, None]
    for first in range(0, len(times), 32):
        steps = times[first : first + 32]
        part = xr.Dataset(
            {name: (("time", "lat", "lon"), climate + 5 * rng.standard_normal((len(steps), 361, 720), "f4")) for name in NAMES},
            {"time": steps, "lat": lat, "lon": lon},
        )
        encoding = {name: {"chunks": (1, 361, 720)} for name in NAMES}
        part.to_zarr(store, **({"append_dim": "time"} if first else {"encoding": encoding}))
else:
    keys = argument.split(", ") if argument else []
    wall, cpu = time.perf_counter(), time.process_time()
    grid = xr.open_zarr(store, chunks=None)
    if command == "mean":
        means = grid.mean([dimension for dimension in grid.dims if dimension not in keys]).to_array()
    else:
        frame = grid.to_dataframe()
        means = frame.groupby(level=keys).mean() if keys else frame.mean()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    total = float(np.asarray(means, "f8").sum())
    print(json.dumps({"wall": wall, "cpu": cpu, "peak": peak, "rows": grid[NAMES[0]].size, "sum": total}))
