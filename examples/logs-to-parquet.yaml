# JSON log lines, landed exactly once as Parquet, in a folder for each day and service.
#
#   headrace run logs-to-parquet.yaml
#   echo '{"service":"web","status":200}' | nc -N 127.0.0.1 5170
parameters:
  port: 5170
  lake: lake                        # or s3://bucket/lake, or hdfs://namenode:8020/lake

flows:
  logs:
    listen:
      type: ListenTCP
      port: "#{port}"
      acknowledge: true
    split:
      type: PartitionRecord
      from: listen
      by: {service: service}
    store:
      type: PutRollingFile
      from: split
      # Hive does not let a partition have the name of a column in the files.
      directory: "#{lake}/day=${entryDate:format('yyyy-MM-dd', 'UTC')}/app=${service}"
      format: parquet
      compression: zstd
      roll: {every: 5 min}
      bucket: {marker: _SUCCESS}
