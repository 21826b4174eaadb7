# vmstat-to-hive.yaml in the five steps that NiFi needs for it.
#
#   headrace run vmstat-to-hive-steps.yaml --local out
#   headrace query 'select count(*), max(free) from vmstat' --local out
parameters:
  metastore: thrift://127.0.0.1:9083

flows:
  vmstat:
    sample:
      type: ExecuteProcess
      command: [vmstat, -n]
      schedule: 1 s
    commas:
      type: ExecuteStreamCommand
      from: sample
      command: [sed, -e, 's/^\s\+//;s/\s\+$//;s/\s\+/,/g']
    infer:
      type: InferSchema
      from: commas
      read: {format: csv, skip_lines: 1, header: true}
      record_name: vmstat
    convert:
      type: ConvertRecord
      from: infer
      write: {format: avro, schema: "${avro.schema}"}
    store:
      type: PutHiveStreaming
      from: convert
      metastore: "#{metastore}"
      table: default.vmstat
      # Under --local, this stands in for the table that Hive has.
      create:
        columns: >-
          r int, b int, swpd int, free int, buff int, cache int, si int, so int, bi int, bo int,
          in int, cs int, us int, sy int, id int, wa int, st int
        clustered_by: cs
        buckets: 4
