# Samples vmstat every second into a transactional table.
#
#   headrace run vmstat-to-hive.yaml
#   headrace query 'select count(*), max(free) from vmstat'
#
# The table is in the embedded warehouse. For Hive, add `metastore: thrift://HOST:9083`.
flows:
  vmstat:
    sample:
      type: ExecuteProcess
      command: [vmstat, -n]
      schedule: 1 s
    store:
      type: PutHiveStreaming
      from: sample
      read: {format: columns}
      table: vmstat
      create: {clustered_by: cs, buckets: 4}
