# The tests' Flink configuration. FlinkCluster adds ports and directories.
jobmanager.rpc.address: 127.0.0.1
jobmanager.bind-host: 127.0.0.1
taskmanager.host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
sql-gateway.endpoint.rest.bind-address: 127.0.0.1

# What Flink's start script derives from the stock 1728m.
taskmanager.cpu.cores: 2
taskmanager.memory.framework.heap.size: 128m
taskmanager.memory.framework.off-heap.size: 128m
taskmanager.memory.task.heap.size: 384m
taskmanager.memory.task.off-heap.size: 0m
taskmanager.memory.network.min: 128m
taskmanager.memory.network.max: 128m
taskmanager.memory.managed.size: 512m
taskmanager.memory.jvm-metaspace.size: 256m
taskmanager.memory.jvm-overhead.min: 192m
taskmanager.memory.jvm-overhead.max: 192m
taskmanager.numberOfTaskSlots: 2
parallelism.default: 2

# A dead process is noticed by its closed port; a slow one is given time.
heartbeat.interval: 500 ms
heartbeat.rpc-failure-threshold: 1
heartbeat.timeout: 2 min
pekko.ask.timeout: 1 min
cluster.registration.error-delay: 500
# A job waits for the next TaskManager, where it would restart again and again.
resourcemanager.standalone.start-up-time: 1 d
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 100000
restart-strategy.fixed-delay.delay: 500 ms

# Tests trigger their checkpoints.
execution.checkpointing.interval: 1 h
execution.checkpointing.min-pause: 1 h
execution.checkpointing.externalized-checkpoint-retention: RETAIN_ON_CANCELLATION

# The REST interface answers from no cache.
web.refresh-interval: 1
metrics.fetcher.update-interval: 0
rest.cache.checkpoint-statistics.timeout: 1 ms
sql-client.verbose: true
