# A load balancer's UDP syslog, filed by arrival time in five-minute folders: the native form of
# syslog-to-hdfs.conf. Unlike Flume, the listener parses haproxy's header, so files hold the message.
#
#   headrace run syslog-to-hdfs.yaml --local out
parameters:
  port: 5514

flows:
  edge:
    balancer:
      type: ListenSyslog
      protocol: udp
      port: "#{port}"
    arrival:
      type: UpdateAttribute
      from: balancer
      set:
        timestamp: ${now():toNumber()}
    lake:
      type: PutRollingFile
      from: arrival
      directory: hdfs://127.0.0.1:8020/logs/access/${timestamp:roundDown('5 minutes'):format('yyyy-MM-dd/HHmm')}
      prefix: edge.
      roll: {count: 50000, every: 30 s}
